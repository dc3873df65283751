#!/usr/bin/env bash
# Runs the unit and API-server tests. Arguments go to go test.
source "$(dirname "$0")/lib.sh"

read -ra packages <<<"${PKG:-./...}"
use_testdata
lab_tools >/dev/null
exec go test -tags "$tags" -timeout 20m -run "${RUN:-}" "$@" "${packages[@]}"
