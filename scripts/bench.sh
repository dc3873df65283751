#!/usr/bin/env bash
# Runs each benchmark once, and ends with a table of the targets. Arguments go to go test.
source "$(dirname "$0")/lib.sh"

use_testdata
[[ -n ${FITOUT_TESTDATA:-} ]] || die "the benchmarks need the upstream charts and templates; set FITOUT_TESTDATA"
use_binary
lab_tools -fleet -capi >/dev/null
go test -tags "e2e,$tags" -run '^$' -bench "${RUN:-.}" -benchtime 1x -timeout 3h -v "$@" ./e2e/bench
