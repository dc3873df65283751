#!/usr/bin/env bash
# Writes the generated files into the checkout or, with an argument, under that folder.
source "$(dirname "$0")/lib.sh"

out=${1:-.}
chart=$out/charts/fitout/generated

build_tool generate
# A fresh folder first, so that a failure changes nothing and a removed kind leaves no file behind.
fresh=$(mktemp -d)
trap 'rm -rf "$fresh"' EXIT
bin/tools/controller-gen object crd paths=./api/... "output:object:dir=$fresh/code" "output:crd:dir=$fresh/crds"
bin/tools/controller-gen rbac:roleName=fitout-manager paths=./controllers/... paths=./internal/kube/capi/... "output:rbac:dir=$fresh"

mkdir -p "$out/api/v1alpha1" "$out/api/crds" "$chart/crds"
rm -f "$out"/api/crds/*.yaml "$chart"/crds/*.yaml
cp "$fresh/code/zz_generated.deepcopy.go" "$out/api/v1alpha1/"
cp "$fresh"/crds/*.yaml "$out/api/crds/"
cp "$fresh"/crds/*.yaml "$chart/crds/"
cp "$fresh/role.yaml" "$chart/"
