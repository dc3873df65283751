#!/usr/bin/env bash
# Runs the benchmarks. Arguments go to e2e/bench.
source "$(dirname "$0")/lib.sh"

use_testdata
use_binary
lab_tools -fleet >/dev/null
exec go run -tags e2e ./e2e/bench "$@"
