#!/usr/bin/env bash
# Runs the demo. MIRROR is a folder of upstream artefacts, and KEEP=1 leaves the lab up until Ctrl-C.
source "$(dirname "$0")/lib.sh"

if [[ -z ${MIRROR:-} && -d ../shared/data/upstream ]]; then
  MIRROR=../shared/data/upstream
fi
[[ -z ${MIRROR:-} || -d $MIRROR ]] || die "MIRROR=$MIRROR is not a folder; correct it, or unset it to download from upstream"
keep=true
case ${KEEP:-0} in 0 | false | no) keep=false ;; esac

use_binary
slowly "Building the demo" go build -tags "$tags" -o bin/tools/demo ./e2e/demo
exec bin/tools/demo -fitout "$FITOUT_BINARY" -mirror "${MIRROR:-}" -keep="$keep"
