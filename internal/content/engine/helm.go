package engine

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/chart"
	release "helm.sh/helm/v4/pkg/release/v1"
	releaseutil "helm.sh/helm/v4/pkg/release/v1/util"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/fitout-dev/fitout/internal/core/render"
)

func (l *local) helm(request render.HelmRequest) (render.HelmResult, error) {
	loaded, err := l.load(request)
	if err != nil {
		return render.HelmResult{}, err
	}
	metadata := loaded.chart.Metadata
	files, open, err := loaded.render(request, false)
	result := render.HelmResult{Name: metadata.Name, Version: metadata.Version, Open: open}
	if err == nil {
		result.Manifests, result.Hooks, err = loaded.streams(files, request.Helm, l.outputBytes)
	}
	if err != nil {
		return render.HelmResult{}, fmt.Errorf("chart %s %s: %w", metadata.Name, metadata.Version, oneLine(err))
	}
	if loaded.hooksOnUpgrade {
		result.Hooks = append(result.Hooks, loaded.upgradeHooks(request, files, l.outputBytes)...)
	}
	return result, nil
}

var upgradeHook = regexp.MustCompile(`(?s)\.Release\.Is(Upgrade|Install).*helm\.sh/hook`)

// upgradeHooks returns the hooks of the templates that print none in an install. It has none if the chart
// fails as an upgrade, which many do without the Secrets of their install.
func (c *loadedChart) upgradeHooks(request render.HelmRequest, installed map[string]string, limit int64) []byte {
	files, _, _ := c.render(request, true)
	maps.DeleteFunc(files, func(name, text string) bool {
		return strings.Contains(installed[name], release.HookAnnotation) || !strings.Contains(text, release.HookAnnotation)
	})
	_, hooks, _ := c.streams(files, request.Helm, limit)
	return hooks
}

// oneLine folds the trace that Helm 4 gives for a template's error.
func oneLine(err error) error {
	if !strings.Contains(err.Error(), "\n  executing ") {
		return err
	}
	return errors.New(strings.Join(strings.Fields(err.Error()), " "))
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

func (c *loadedChart) streams(files map[string]string, helm render.Helm, limit int64) (stream, hooks []byte, err error) {
	var manifests []releaseutil.Manifest
	var total int64
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if strings.HasSuffix(name, "NOTES.txt") {
			continue
		}
		if total += int64(len(files[name])); total > limit {
			return nil, nil, outputTooBig(limit)
		}
		file, err := c.split(name, files[name], helm)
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
		stream = appendDocument(stream, manifest.Name, strings.TrimSuffix(manifest.Content, "\n"))
	}
	return stream, hooks, nil
}

var blockScalar = regexp.MustCompile(`\s[|>]\+?\s*\n`)

// ended gives a document the end that the agent's Helm does, which decides the last line break of a block scalar there.
// Helm 3 always gives it one. Helm 4 parses the document as it is for Fleet's post-renderer.
func ended(document string, helm render.Helm) string {
	if helm == render.Helm3 {
		return strings.TrimSpace(document)
	}
	if !strings.HasSuffix(document, "\n") && blockScalar.MatchString(document) {
		if parsed, err := kyaml.Parse(document); err == nil {
			text, _ := parsed.String()
			return cmp.Or(text, document)
		}
	}
	return document
}

func installRank(kind string) int {
	if rank := slices.Index(releaseutil.InstallOrder, kind); rank >= 0 {
		return rank
	}
	return len(releaseutil.InstallOrder)
}

type renderedFile struct {
	text      string
	helm      render.Helm
	manifests []releaseutil.Manifest
	hooks     []byte
}

// split tells a file's hooks from its other documents. Most files come out the same
// for every cluster, and parsing them costs more than rendering them.
func (c *loadedChart) split(name, text string, helm render.Helm) (renderedFile, error) {
	if last, ok := c.outputs.Load(name); ok && last.(renderedFile).text == text && last.(renderedFile).helm == helm {
		return last.(renderedFile), nil
	}
	hooks, manifests, err := releaseutil.SortManifests(map[string]string{name: text}, nil, releaseutil.InstallOrder)
	if err != nil {
		return renderedFile{}, err
	}
	for i := range manifests {
		manifests[i].Content = ended(manifests[i].Content, helm)
	}
	file := renderedFile{text: text, helm: helm, manifests: manifests}
	for _, hook := range hooks {
		// Fleet never runs a chart's tests.
		if slices.ContainsFunc(hook.Events, func(event release.HookEvent) bool { return event != release.HookTest }) {
			file.hooks = appendDocument(file.hooks, name, hook.Manifest)
		}
	}
	c.outputs.Store(name, file)
	return file, nil
}
