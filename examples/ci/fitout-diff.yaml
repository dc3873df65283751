# Shows on each pull request what it does to every cluster. Copy it to .github/workflows/ in the repository
# that holds your clusters, and set the three values under env.
name: fitout diff

# Not pull_request_target: that would give the pull request's files a job with secrets and a token that can write.
on:
  pull_request:
    paths: ["clusters/**"]

permissions: {}

concurrency:
  group: fitout-diff-${{ github.event.pull_request.number }}
  cancel-in-progress: true

env:
  FOLDER: clusters
  # Your clone of fitout, at the tag or commit that your manager runs: the built-in add-ons come with the binary.
  FITOUT_REPOSITORY: example/fitout
  FITOUT_REF: main

jobs:
  # Reads the pull request's files and downloads what they name, so it has no secrets and cannot write.
  diff:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v4
        with:
          repository: ${{ env.FITOUT_REPOSITORY }}
          ref: ${{ env.FITOUT_REF }}
          path: fitout
          persist-credentials: false
      - uses: actions/setup-go@v5
        with:
          go-version-file: fitout/go.mod
          cache-dependency-path: fitout/go.sum
      - run: go install .
        working-directory: fitout

      # The checkout is the merge commit, so its first parent is the base that the merge would change.
      - uses: actions/checkout@v4
        with:
          path: after
          fetch-depth: 2
          persist-credentials: false
      - run: git -C after worktree add --detach ../before HEAD^1

      - name: Compare
        run: |
          code=0
          fitout diff --from "before/$FOLDER" --to "after/$FOLDER" -o markdown > comment.md || code=$?
          if [ ! -s comment.md ]; then
            printf '### fitout diff\n\nThe files cannot be read. The log of the job says why.\n' > comment.md
          fi
          cat comment.md >> "$GITHUB_STEP_SUMMARY"
          # 1 only means that something changes.
          [ "$code" -le 1 ]
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: comment
          path: comment.md
          retention-days: 1

  # Can write, so it runs nothing from the pull request. The text stays in a file and never enters a command line.
  # A fork's token cannot comment; its diff is in the summary of the job above.
  comment:
    needs: diff
    if: ${{ !cancelled() && github.event.pull_request.head.repo.full_name == github.repository }}
    runs-on: ubuntu-latest
    permissions:
      pull-requests: write
    env:
      GH_TOKEN: ${{ github.token }}
      GH_REPO: ${{ github.repository }}
      NUMBER: ${{ github.event.pull_request.number }}
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: comment
      - name: Post the comment, or update the last one
        run: |
          id=$(gh api --paginate "repos/$GH_REPO/issues/$NUMBER/comments" \
            --jq '.[] | select(.user.login == "github-actions[bot]" and (.body | startswith("### fitout diff"))) | .id' | tail -n 1)
          if [ -n "$id" ]; then
            gh api --silent --method PATCH "repos/$GH_REPO/issues/comments/$id" --field body=@comment.md
          else
            gh api --silent "repos/$GH_REPO/issues/$NUMBER/comments" --field body=@comment.md
          fi
