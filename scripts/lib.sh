# shellcheck shell=bash
# Sourced by every script: strict mode, the checkout as working directory, and what they share.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

module=github.com/fitout-dev/fitout
# fitout never loads kustomize's plugins, and support for them makes every link several times slower.
tags=kustomize_disable_go_plugin_support

say() { printf '%s\n' "$*" >&2; }

die() {
  say "error: $*"
  exit 1
}

command -v go >/dev/null || die "go is not on PATH; install Go 1.26 or newer"

# absolute DIR prints the full path of a folder that exists.
absolute() { (cd "$1" && pwd); }

# use_testdata exports FITOUT_TESTDATA as a full path, since each test runs in its own folder.
use_testdata() {
  if [[ -n ${FITOUT_TESTDATA:-} ]]; then
    [[ -d $FITOUT_TESTDATA ]] || die "FITOUT_TESTDATA=$FITOUT_TESTDATA is not a folder; correct or unset it"
    FITOUT_TESTDATA=$(absolute "$FITOUT_TESTDATA")
  elif [[ -d ../shared/data ]]; then
    FITOUT_TESTDATA=$(absolute ../shared/data)
  else
    say "FITOUT_TESTDATA is not set: tests that need the upstream charts and templates are skipped."
    return
  fi
  export FITOUT_TESTDATA
}

# slowly TITLE COMMAND... runs a command that prints nothing, and shows every 20 s that it is still at work.
slowly() {
  local title=$1 status=0 ticker
  shift
  say "$title"
  (
    for ((seconds = 1; ; seconds++)); do
      sleep 1
      kill -0 $$ 2>/dev/null || exit
      ((seconds % 20)) || say "  still at it (${seconds}s); only the first time is slow"
    done
  ) >/dev/null &
  ticker=$!
  "$@" || status=$?
  kill "$ticker" 2>/dev/null || true
  wait "$ticker" 2>/dev/null || true
  return "$status"
}

# build_tool NAME builds the tool that scripts/tools/NAME pins into bin/tools.
build_tool() { slowly "Building scripts/tools/$1" go -C "scripts/tools/$1" build -o "$PWD/bin/tools/" tool; }

# use_binary exports FITOUT_BINARY, which is built unless the caller names one.
use_binary() {
  if [[ -z ${FITOUT_BINARY:-} ]]; then
    slowly "Building bin/fitout" go build -tags "$tags" -o bin/fitout .
    FITOUT_BINARY=bin/fitout
  fi
  [[ -x $FITOUT_BINARY ]] || die "FITOUT_BINARY=$FITOUT_BINARY is not a program; correct or unset it"
  FITOUT_BINARY=$(absolute "$(dirname "$FITOUT_BINARY")")/$(basename "$FITOUT_BINARY")
  export FITOUT_BINARY
}

# lab_tools [-fleet] [-capi] fetches the lab's programs, so that no test spends its time limit on that.
lab_tools() {
  slowly "Preparing the lab's programs" go build -o bin/tools/lab-tools ./e2e/lab/cmd/tools
  bin/tools/lab-tools "$@"
}

# use_version sets VERSION, by default to the chart's appVersion, and the linker flags that stamp it.
use_version() {
  VERSION=${VERSION:-$(sed -n 's/^appVersion: //p' charts/fitout/Chart.yaml)}
  [[ $VERSION =~ ^v[0-9]+\.[0-9]+\.[0-9]+(-[0-9A-Za-z.-]+)?$ ]] || die "VERSION=$VERSION is not a version such as v0.1.0 or v0.2.0-rc.1"
  # shellcheck disable=SC2034
  ldflags="-s -w -X $module/internal/cli.version=$VERSION"
}

# use_image sets IMAGE, a repository without a tag, by default to the chart's.
use_image() {
  IMAGE=${IMAGE:-localhost/fitout}
  [[ $IMAGE =~ ^(localhost|[a-z0-9-]+(\.[a-z0-9-]+)+|[a-z0-9.-]+:[0-9]+)(/[a-z0-9._-]+)+$ ]] ||
    die "IMAGE=$IMAGE is not a registry and repository such as registry.example.com/fitout; the tag is VERSION"
}
