#!/usr/bin/env bash
# Runs go vet and golangci-lint on all code, the end-to-end tests included.
source "$(dirname "$0")/lib.sh"

read -ra packages <<<"${PKG:-./...}"
slowly "Running go vet" go vet -tags "e2e,$tags" "${packages[@]}"
build_tool lint
slowly "Running golangci-lint" bin/tools/golangci-lint run "${packages[@]}"
