#!/usr/bin/env bash
# Fails if a generated file or go.mod is out of date. It changes no file that Git tracks.
source "$(dirname "$0")/lib.sh"

fresh=$(mktemp -d)
trap 'rm -rf "$fresh"' EXIT
scripts/generate.sh "$fresh"

stale=
for path in api/v1alpha1/zz_generated.deepcopy.go api/crds charts/fitout/generated; do
  diff -ru -x 'crds*.go' -x testdata "$path" "$fresh/$path" || stale=1
done
[[ -z $stale ]] || die "generated files are out of date; run make generate and commit the result"
go mod tidy -diff || die "go.mod or go.sum is out of date; run go mod tidy and commit the result"
say "Generated files and go.mod are current."
