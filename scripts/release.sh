#!/usr/bin/env bash
# Writes a release into DIST/VERSION: binaries, the chart, the files for clusterctl, and checksums.
source "$(dirname "$0")/lib.sh"

use_version
use_image
# An empty PLATFORMS means this machine's, and "none" no binaries.
platforms=${PLATFORMS-linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64}
platforms=${platforms:-$(go env GOHOSTOS)/$(go env GOHOSTARCH)}
[[ $platforms != none ]] || platforms=
for platform in $platforms; do
  [[ $'\n'$(go tool dist list)$'\n' == *$'\n'$platform$'\n'* ]] || die "PLATFORMS has $platform, which 'go tool dist list' does not"
done
IFS=. read -r major minor _ <<<"${VERSION#v}"
grep -qF "{major: $major, minor: $minor," scripts/release/metadata.yaml ||
  die "scripts/release/metadata.yaml has no series $major.$minor; add it, or clusterctl will refuse the release"

helm=${HELM:-$(lab_tools | sed -n 's/^HELM=//p')}
[[ -n $helm ]] || die "there is no helm; put it on PATH"

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
files=$work/files
mkdir "$files"

for platform in $platforms; do
  name=fitout-${platform/\//-}
  [[ $platform != windows/* ]] || name+=.exe
  slowly "Building $name" env CGO_ENABLED=0 "GOOS=${platform%/*}" "GOARCH=${platform#*/}" \
    go build -tags "$tags" -trimpath -ldflags "$ldflags" -o "$files/$name" .
done

cp -R charts/fitout "$work/chart"
cp LICENSE "$work/chart/"
sed "s|^  repository: .*|  repository: $IMAGE|" charts/fitout/values.yaml >"$work/chart/values.yaml"
"$helm" package "$work/chart" --version "${VERSION#v}" --app-version "$VERSION" --destination "$files" >/dev/null

"$helm" template fitout "$files/fitout-${VERSION#v}.tgz" --namespace fitout-system --values scripts/release/values.yaml |
  cat scripts/release/namespace.yaml - >"$files/addon-components.yaml"
cp scripts/release/metadata.yaml "$files/"

sum=(sha256sum)
command -v sha256sum >/dev/null || sum=(shasum -a 256)
(cd "$files" && "${sum[@]}" -- *) >"$work/checksums.txt"

out=${DIST:-dist}/$VERSION
mkdir -p "$out"
# What an earlier run wrote for other platforms would not be in the checksums.
rm -f "$out"/fitout-*
cp "$files"/* "$work/checksums.txt" "$out/"
say "Wrote $out:"
ls "$out"
