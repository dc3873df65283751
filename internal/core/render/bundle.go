package render

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/digest"
	"github.com/fitout-dev/fitout/internal/core/manifest"
	"github.com/fitout-dev/fitout/internal/core/revision"
	"github.com/fitout-dev/fitout/internal/core/tree"
)

// withBundle returns the ordinary step that a bundle step stands for, and the job that renders it. Any other step stays as it is.
func (j job) withBundle(ctx context.Context, step v1alpha1.Step) (job, v1alpha1.Step, error) {
	if step.Bundle == "" {
		return j, step, nil
	}
	bundle := j.rev.Bundles[step.Bundle]
	switch bundle.Form {
	case revision.BundleManifests:
		for _, name := range slices.Sorted(maps.Keys(bundle.Files)) {
			step.Manifests = append(step.Manifests, v1alpha1.ManifestSource{Inline: string(bundle.Files[name])})
		}
	case revision.BundleKustomization:
		step.Kustomize = &v1alpha1.KustomizeSource{Files: map[string]string{}}
		for name, content := range bundle.Files {
			step.Kustomize.Files[name] = string(content)
		}
	case revision.BundleChart:
		helm := bundle.Helm
		helm.Repo, helm.Chart, helm.Version = "", "of Bundle "+bundle.Key, ""
		step.Helm = &helm
		own, err := manifest.ParseValues(bundle.Values)
		if err != nil {
			return j, step, fmt.Errorf("the values of Bundle %s: %w", bundle.Key, err)
		}
		j.values = j.values.over(own, j.rev.SecretValues(step.Bundle))
		if bundle.Files == nil && j.sources == nil {
			break
		}
		key := fmt.Sprint(revision.Base(j.rev.Name), bundle.Key, len(bundle.Files))
		archive, err := j.packed.Get(key, func() (Artefact, error) { return j.archiveOf(ctx, bundle) })
		if err != nil {
			return j, step, err
		}
		helm.SHA256 = archive.Digest // so it is embedded
		renderer := *j.Renderer
		renderer.sources, j.Renderer = oneChart{j.sources, archive}, &renderer
	default:
		return j, step, fmt.Errorf("the revision has no content for Bundle %s; edit the Addon so that it is read again", step.Bundle)
	}
	return j, step, nil
}

// over lays the values over a Bundle's own.
func (v Values) over(own map[string]any, secret bool) Values {
	v.All = merged(own, v.All)
	if secret {
		v.Secret, v.decoy = true, merged(tree.Map(own, disguised).(map[string]any), v.decoy)
	} else {
		v.Public, v.decoy = merged(own, v.Public), merged(own, v.decoy)
	}
	return v
}

// oneChart answers with a Bundle's chart.
type oneChart struct {
	Sources
	archive Artefact
}

func (c oneChart) Chart(context.Context, ChartSource) (Artefact, error) { return c.archive, nil }

// archiveOf packs a Bundle's chart. Offline it first downloads one that Fleet would.
func (j job) archiveOf(ctx context.Context, bundle revision.Bundle) (Artefact, error) {
	if bundle.Files != nil {
		return pack(bundle.Files), nil
	}
	ref, err := ChartOf(j.rev, "", bundle.Helm)
	if err != nil {
		return Artefact{}, err
	}
	archive, err := j.sources.Chart(ctx, ref)
	if err != nil {
		return Artefact{}, SourceError{err}
	}
	files, err := j.engine.ChartFiles(ctx, archive.Data)
	// Fleet leaves hidden files out.
	maps.DeleteFunc(files, func(name string, _ []byte) bool { return strings.Contains("/"+name, "/.") })
	return pack(files), err
}

// pack gives equal files equal bytes. Writing to memory cannot fail.
func pack(files map[string][]byte) Artefact {
	var packed bytes.Buffer
	zipped := gzip.NewWriter(&packed)
	archive := tar.NewWriter(zipped)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		_ = archive.WriteHeader(&tar.Header{Name: "chart/" + name, Mode: 0o644, Size: int64(len(files[name]))})
		_, _ = archive.Write(files[name])
	}
	_, _ = archive.Close(), zipped.Close()
	return Artefact{Data: packed.Bytes(), Digest: digest.Of(64, packed.String())}
}

// checkBundle refuses what Fleet would deliver otherwise than fitout, and a render that would empty the release.
func checkBundle(rev *revision.Revision, release Release) error {
	var bundle revision.Bundle
	for _, step := range rev.Addon.Steps {
		if step.Name == release.Step {
			bundle = rev.Bundles[step.Bundle]
		}
	}
	if bundle.Form == revision.BundleKustomization && len(release.Objects) == 0 {
		return fmt.Errorf("the kustomization of Bundle %s has no object; to remove them all, remove the step", bundle.Key)
	}
	for _, object := range release.Objects {
		if bundle.OneNamespace && object.Namespace != "" && object.Namespace != release.Namespace {
			return fmt.Errorf("Bundle %s sets namespace, with which Fleet would move %s; correct the object, or set defaultNamespace instead", bundle.Key, object.Describe())
		}
	}
	return nil
}
