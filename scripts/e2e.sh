#!/usr/bin/env bash
# Runs the end-to-end tests. Arguments go to go test.
source "$(dirname "$0")/lib.sh"

read -ra packages <<<"${PKG:-./e2e/... ./controllers/registration}"
use_testdata
use_binary
lab_tools -fleet -capi -operators >/dev/null
# Go's test cache cannot see a change in the programs that these tests run.
exec go test -tags "e2e,$tags" -count=1 -timeout 40m -run "${RUN:-}" -p 2 "$@" "${packages[@]}"
