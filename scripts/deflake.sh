#!/usr/bin/env bash
# Repeats tests in a shuffled order until they fail, or ROUNDS times. E2E=1 takes the end-to-end tests.
source "$(dirname "$0")/lib.sh"

rounds=${ROUNDS:-20}
[[ $rounds =~ ^[1-9][0-9]*$ ]] || die "ROUNDS=$rounds is not a positive number"
suite=scripts/test.sh
[[ ${E2E:-0} == 0 ]] || suite=scripts/e2e.sh

for ((round = 1; round <= rounds; round++)); do
  say "Round $round of $rounds"
  "$suite" -count=1 -shuffle=on -failfast || die "round $round failed; the output above has the seed for -shuffle"
done
