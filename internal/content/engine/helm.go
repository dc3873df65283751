package engine

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"
	helmengine "helm.sh/helm/v3/pkg/engine"
	"helm.sh/helm/v3/pkg/release"
	"helm.sh/helm/v3/pkg/releaseutil"

	"github.com/fitout-dev/fitout/internal/core/render"
)

// assumedKubernetes is what the helm command of this Helm version assumes. The library alone would say 1.20.
const assumedKubernetes = "1.36"

func (l *local) helm(request render.HelmRequest) (render.HelmResult, error) {
	loaded, err := l.load(request)
	if err != nil {
		return render.HelmResult{}, err
	}
	metadata := loaded.chart.Metadata
	files, err := loaded.render(request)
	result := render.HelmResult{Name: metadata.Name, Version: metadata.Version}
	if err == nil {
		result.Manifests, result.Hooks, err = loaded.streams(files, l.outputBytes)
	}
	if err != nil {
		return render.HelmResult{}, fmt.Errorf("chart %s %s: %w", metadata.Name, metadata.Version, err)
	}
	return result, nil
}

func (c *loadedChart) render(request render.HelmRequest) (map[string]string, error) {
	if err := checkInstallable(c.chart); err != nil {
		return nil, err
	}
	capabilities, err := capabilitiesFor(c.chart.Metadata, request.Kubernetes)
	if err != nil {
		return nil, err
	}
	enabled, values, err := c.configure(request.Values)
	if err != nil {
		return nil, err
	}
	release := chartutil.ReleaseOptions{Name: request.Release, Namespace: request.Namespace, Revision: 1, IsInstall: true}
	// Helm's own schema check would fetch references, and compile the schema every time.
	const skipSchema = true
	scope, err := chartutil.ToRenderValuesWithSchemaValidation(enabled, values, release, capabilities, skipSchema)
	if err != nil {
		return nil, err
	}
	if err := c.checkValues(enabled, scope["Values"].(chartutil.Values)); err != nil {
		return nil, err
	}
	if c.copiesUnreadFiles && !filesField.Match(request.Values) {
		dropFiles(enabled)
	}
	return helmengine.Render(enabled, scope)
}

func checkInstallable(root *chart.Chart) error {
	if root.Metadata.Type == "library" {
		return errors.New("a library chart cannot be installed; use a chart that depends on it")
	}
	for _, wanted := range root.Metadata.Dependencies {
		if !slices.ContainsFunc(root.Dependencies(), func(present *chart.Chart) bool { return present.Name() == wanted.Name }) {
			return fmt.Errorf("its dependency %s is not in the archive; run helm dependency build and package it again", wanted.Name)
		}
	}
	return nil
}

func capabilitiesFor(metadata *chart.Metadata, kubernetes string) (*chartutil.Capabilities, error) {
	version, err := semver.NewVersion(cmp.Or(kubernetes, assumedKubernetes))
	if err != nil {
		return nil, fmt.Errorf("Kubernetes version %q: %w", kubernetes, err)
	}
	major, minor := fmt.Sprint(version.Major()), fmt.Sprint(version.Minor())
	release := fmt.Sprintf("v%s.%s.%d", major, minor, version.Patch())
	if constraint := metadata.KubeVersion; constraint != "" && kubernetes != "" {
		// Where only the minor is known, a chart that needs a later patch of it may well fit.
		latePatchFits := strings.Count(kubernetes, ".") == 1 && chartutil.IsCompatibleRange(constraint, major+"."+minor+".999")
		if !latePatchFits && !chartutil.IsCompatibleRange(constraint, release) {
			return nil, fmt.Errorf("it needs Kubernetes %s and the cluster runs %s; choose another chart version", constraint, kubernetes)
		}
	}
	capabilities := chartutil.DefaultCapabilities.Copy()
	capabilities.KubeVersion = chartutil.KubeVersion{Version: release, Major: major, Minor: minor}
	return capabilities, nil
}

func (c *loadedChart) streams(files map[string]string, limit int64) (stream, hooks []byte, err error) {
	var manifests []releaseutil.Manifest
	var total int64
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if strings.HasSuffix(name, "NOTES.txt") {
			continue
		}
		if total += int64(len(files[name])); total > limit {
			return nil, nil, outputTooBig(limit)
		}
		file, err := c.split(name, files[name])
		if err != nil {
			return nil, nil, err
		}
		manifests, hooks = append(manifests, file.manifests...), append(hooks, file.hooks...)
	}
	slices.SortStableFunc(manifests, func(a, b releaseutil.Manifest) int {
		return cmp.Or(cmp.Compare(installRank(a.Head.Kind), installRank(b.Head.Kind)), cmp.Compare(a.Head.Kind, b.Head.Kind))
	})
	stream = make([]byte, 0, total)
	for _, manifest := range manifests {
		stream = appendDocument(stream, manifest.Name, manifest.Content)
	}
	return stream, hooks, nil
}

func installRank(kind string) int {
	if rank := slices.Index(releaseutil.InstallOrder, kind); rank >= 0 {
		return rank
	}
	return len(releaseutil.InstallOrder)
}

type renderedFile struct {
	text      string
	manifests []releaseutil.Manifest
	hooks     []byte
}

// split tells a file's hooks from its other documents. Most files come out the same
// for every cluster, and parsing them costs more than rendering them.
func (c *loadedChart) split(name, text string) (renderedFile, error) {
	if last, ok := c.outputs.Load(name); ok && last.(renderedFile).text == text {
		return last.(renderedFile), nil
	}
	hooks, manifests, err := releaseutil.SortManifests(map[string]string{name: text}, nil, releaseutil.InstallOrder)
	if err != nil {
		return renderedFile{}, err
	}
	file := renderedFile{text: text, manifests: manifests}
	for _, hook := range hooks {
		// Fleet never runs a chart's tests.
		if slices.ContainsFunc(hook.Events, func(event release.HookEvent) bool { return event != release.HookTest }) {
			file.hooks = appendDocument(file.hooks, name, hook.Manifest)
		}
	}
	c.outputs.Store(name, file)
	return file, nil
}
