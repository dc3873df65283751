#!/usr/bin/env bash
# Builds the image IMAGE:VERSION, and pushes it with PUSH=1. CONTAINER_TOOL is docker or podman.
source "$(dirname "$0")/lib.sh"

use_version
use_image
tool=${CONTAINER_TOOL:-docker}
command -v "$tool" >/dev/null || die "$tool is not on PATH; install it, or name another in CONTAINER_TOOL"

"$tool" build ${PLATFORM:+--platform "$PLATFORM"} --build-arg "VERSION=$VERSION" --tag "$IMAGE:$VERSION" .
[[ ${PUSH:-0} == 0 ]] || "$tool" push "$IMAGE:$VERSION"
