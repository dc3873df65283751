#!/usr/bin/env bash
# Runs the end-to-end tests. Arguments go to go test.
source "$(dirname "$0")/lib.sh"

read -ra packages <<<"${PKG:-./e2e/... ./controllers/registration}"
use_testdata
use_binary
lab_tools -fleet -capi >/dev/null
# Go's test cache cannot see a change in the programs that these tests run.
run() { go test -tags "e2e,$tags" -count=1 -timeout 40m -run "${RUN:-}" "$@"; }
if [[ -z ${RETRY:-} ]]; then
  run -p 2 "$@" "${packages[@]}"
  exit
fi

# With RETRY=1 a package that fails runs once more, alone, and the output says so.
log=$(mktemp)
trap 'rm -f "$log"' EXIT
run -p 2 "$@" "${packages[@]}" | tee "$log" && exit
read -ra failed <<<"$(awk '$1 == "FAIL" && NF > 1 { printf "%s ", $2 }' "$log")"
((${#failed[@]} > 0 && ${#failed[@]} <= 2)) || die "the end-to-end tests failed"
say "FLAKY OR BROKEN, running once more: ${failed[*]}"
run -p 1 "$@" "${failed[@]}"
