package render

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/digest"
	"github.com/fitout-dev/fitout/internal/core/manifest"
	"github.com/fitout-dev/fitout/internal/core/revision"
)

// Chart is a release's chart with its values.
type Chart struct {
	// Source is where the Addon says that the chart is. It holds no credentials.
	Source ChartSource
	// Name and Version are the chart's own.
	Name, Version string
	// Private says that the download needs a Secret, which the cluster is never given.
	Private bool
	// Pinned says that the cluster must get these very bytes: Fleet checks no digest and no signature.
	Pinned  bool
	Options InstallOptions
	// Helm is the one that Fleet installs it with.
	Helm   Helm
	Digest string
	Files  map[string][]byte
	Values map[string]any
	Edits  Edits
	// ambiguous says that kustomize would not read what the chart prints as Helm does. It is found out only for a patched add-on.
	ambiguous bool
}

// chartContent is what is known of an archive whatever the values.
type chartContent struct {
	files        map[string][]byte
	hasSubcharts bool
	readsValues  bool
}

// ChartOf is the download that a helm step stands for at a version.
func ChartOf(rev *revision.Revision, version string, from v1alpha1.HelmSource) (ChartSource, error) {
	chart := ChartSource{Repo: from.Repo, Name: from.Chart, Version: cmp.Or(from.Version, version), Credentials: credentials(rev, from.Secret)}
	chart.SHA256, chart.Keys = from.SHA256, keysOf(rev, from.Verify)
	if from.Repo == "" && !strings.HasPrefix(from.Chart, "oci://") {
		// The URL of an archive is exact by itself.
		chart.Name, chart.Version = WithVersion(from.Chart, version), from.Version
		return chart, needsVersion(from.Chart, version)
	}
	if chart.Version == "" {
		return chart, errors.New("the chart has no version; set helm.version, the Addon's versions or the entry's version")
	}
	if !IsExact(chart.Version) {
		return chart, fmt.Errorf("chart version %q is not exact; give all three numbers, as in 1.2.3", chart.Version)
	}
	return chart, nil
}

func (j job) chart(ctx context.Context, from v1alpha1.HelmSource, release *Release) error {
	ref, err := ChartOf(j.rev, j.target.Version, from)
	if err != nil {
		return err
	}
	if j.values, err = j.values.under(from.ValuesKey); err != nil {
		return err
	}
	chart := &Chart{Source: ChartSource{Repo: ref.Repo, Name: ref.Name, Version: ref.Version}, Private: from.Secret != "", Values: j.values.All}
	chart.Pinned, chart.Options, chart.Helm = from.SHA256 != "" || from.Verify != nil, installOptions(from), j.cluster.Helm
	release.Chart, release.Secret = chart, j.values.Secret
	if j.sources == nil {
		release.Partial = true
		return nil
	}
	archive, err := j.sources.Chart(ctx, ref)
	if err != nil {
		return SourceError{err}
	}
	content, err := j.charts.Get(archive.Digest, func() (*chartContent, error) { return j.unpack(ctx, archive) })
	if err != nil {
		return err
	}
	chart.Digest, chart.Files = archive.Digest, content.files
	chart.Values = content.withoutNeedlessNulls(chart.Values, j.values.addon)
	if !content.readsValues {
		// A chart of CRDs is then not upgraded whenever its neighbour's values change.
		chart.Values, release.Secret = nil, false
	}
	request := j.helmRequest(from, archive, content)
	output, err := j.template(ctx, request, content, release, chart.Values)
	if err != nil {
		return fmt.Errorf("chart %s: %w", strings.TrimSpace(cmp.Or(ref.Name, ref.Repo)+" "+ref.Version), err)
	}
	j.noteOpen(release, from, output.open)
	chart.ambiguous = output.ambiguous
	if release.Secret {
		public := j.values.withoutSecrets(func(values map[string]any) ([]manifest.Object, error) {
			output, err := j.template(ctx, request, content, release, content.withoutNeedlessNulls(values, j.values.addon))
			if len(output.open.LeftOut) > len(release.Open.LeftOut) {
				err = errors.New("a template needs the secret values")
			}
			return slices.Concat(output.objects, output.hooks), err
		})
		release.Objects, release.Hooks = markChanged(output.objects, public), markChanged(output.hooks, public)
	} else {
		release.Objects, release.Hooks = marked(output.objects, false), marked(output.hooks, false)
	}
	for i := range release.Hooks {
		release.Hooks[i].place(release.Namespace, nil)
	}
	for i := range output.crds {
		release.Objects[i].InCRDs = true
	}
	return j.findGenerated(ctx, request, content, release)
}

func (r *Renderer) unpack(ctx context.Context, archive Artefact) (*chartContent, error) {
	files, err := r.engine.ChartFiles(ctx, archive.Data)
	if err != nil {
		return nil, err
	}
	content := &chartContent{files: files}
	for name, data := range files {
		content.hasSubcharts = content.hasSubcharts || strings.HasPrefix(name, "charts/")
		isTemplate := strings.HasPrefix(name, "templates/") && name != "templates/NOTES.txt"
		content.readsValues = content.readsValues || name == "values.schema.json" || isTemplate && bytes.Contains(data, []byte("{{"))
	}
	content.readsValues = content.readsValues || content.hasSubcharts
	return content, nil
}

// template returns the chart's CRDs and then its other objects, with its hooks, and fills in the chart's own name and version.
func (j job) template(ctx context.Context, request HelmRequest, content *chartContent, release *Release, values map[string]any) (chartOutput, error) {
	encoded := []byte("{}")
	if len(values) > 0 {
		var err error
		if encoded, err = json.Marshal(values); err != nil {
			return chartOutput{}, err
		}
	}
	request.Release, request.Namespace, request.Values = release.Name, release.Namespace, encoded
	cache := j.templated
	if !content.readsValues {
		cache = j.constant
	}
	output, err := cache.Get(fmt.Sprint(request.key(), j.hasPatches()), func() (chartOutput, error) {
		result, err := j.engine.Helm(ctx, request)
		if err != nil {
			return chartOutput{}, err
		}
		objects, err := j.parse("", result.Manifests)
		ambiguous := j.hasPatches() && (manifest.Ambiguous(result.Manifests) || manifest.Ambiguous(result.Hooks))
		return chartOutput{name: result.Name, version: result.Version, objects: objects, hooks: j.parseHooks(result.Hooks), open: result.Open, ambiguous: ambiguous}, err
	})
	if err != nil {
		return chartOutput{}, err
	}
	release.Chart.Name, release.Chart.Version = output.name, output.version

	// Only a subchart's condition lets values change the CRDs.
	key := "crds/" + request.Digest
	if content.hasSubcharts {
		key += digest.Of(32, string(encoded))
	}
	crds, err := j.large.Get(key, func() ([]manifest.Object, error) {
		text, err := j.engine.ChartCRDs(ctx, request.Archive, request.Digest, encoded)
		if err != nil {
			return nil, err
		}
		return j.parse("", text)
	})
	output.objects, output.crds = slices.Concat(crds, output.objects), len(crds)
	return output, err
}

// chartOutput is what a chart's templates print.
type chartOutput struct {
	name, version  string
	objects, hooks []manifest.Object
	open           Open
	ambiguous      bool
	// crds is how many of the first objects are from the crds folders.
	crds int
}
