package convert

import (
	"context"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/cli/preview"
	"github.com/fitout-dev/fitout/internal/content/engine"
	"github.com/fitout-dev/fitout/internal/core/manifest"
	"github.com/fitout-dev/fitout/internal/core/render"
	"github.com/fitout-dev/fitout/internal/core/revision"
	"github.com/fitout-dev/fitout/internal/core/seq"
	"github.com/fitout-dev/fitout/internal/core/words"
)

const (
	manifestsStep = "manifests"
	maxSources    = 128
	// maxInline is the most text that one Addon carries, so that it fits in the API server.
	maxInline = 1 << 20
	// largeInline is the size from which an Addon outgrows the annotation of a client-side kubectl apply.
	largeInline = 200 << 10
)

// pack puts a ClusterResourceSet's sources in one step. What that cannot hold goes to further Addons,
// and not to further steps, which would wait for each other.
func (d *draft) pack() []part {
	var all []v1alpha1.ManifestSource
	var sources []*source
	for _, s := range d.sources {
		if from, ok := d.manifestsOf(s); ok {
			all, sources = append(all, from), append(sources, s)
		}
	}
	if !slices.ContainsFunc(sources, func(s *source) bool { return len(s.objects) > 0 }) {
		if d.passedOver = d.gaveUp; d.passedOver {
			d.notes = slices.DeleteFunc(d.notes, func(n Note) bool { return !n.LeftOut })
			d.tell("it needs no add-on: other sets deliver all its objects to its clusters")
		} else {
			d.abandon("it has no objects to deliver")
		}
		return nil
	}
	groups := [][]v1alpha1.ManifestSource{all}
	if !d.fits(all) {
		groups = d.split(all, sources)
	}
	parts := seq.Map(groups, func(group []v1alpha1.ManifestSource) part { return part{spec: specOf(group)} })
	d.tell(`it owns its ConfigMaps and Secrets, and the Addon needs them; retire it with "fitout migrate", or delete it with --cascade=orphan`)
	return parts
}

func (d *draft) split(all []v1alpha1.ManifestSource, sources []*source) [][]v1alpha1.ManifestSource {
	var parts [][]v1alpha1.ManifestSource
	for i, s := range sources {
		from := all[i]
		if len(s.repeats) > 0 { // two Addons must not share an object
			s.omit("objects that an earlier source has too")
			var ok bool
			if from, ok = d.manifestsOf(s); !ok {
				continue
			}
		}
		alone := []v1alpha1.ManifestSource{from}
		if err := d.tryRender(specOf(alone)); err != nil {
			d.leaveOut("%s is left out: %v; for that, spread it over several ConfigMaps or Secrets and convert again", s, err)
			continue
		}
		if j := slices.IndexFunc(parts, func(held []v1alpha1.ManifestSource) bool { return d.fits(slices.Concat(held, alone)) }); j >= 0 {
			parts[j] = append(parts[j], from)
		} else if len(s.objects) > 0 {
			parts = append(parts, alone)
		}
	}
	if len(parts) > 1 {
		d.tell("it becomes %d Addons, none of which waits for another, because one Helm release cannot hold all its sources", len(parts))
	}
	return parts
}

func specOf(sources []v1alpha1.ManifestSource) v1alpha1.AddonSpec {
	return v1alpha1.AddonSpec{Steps: []v1alpha1.Step{{Name: manifestsStep, Manifests: sources}}}
}

func (d *draft) fits(sources []v1alpha1.ManifestSource) bool {
	size := 0
	for _, from := range sources {
		size += len(from.Inline)
	}
	return len(sources) <= maxSources && size <= maxInline && d.tryRender(specOf(sources)) == nil
}

// tryRender reports whether the renderer accepts a spec, so that its limits need not be repeated here. The spec must hold no template.
func (d *draft) tryRender(spec v1alpha1.AddonSpec) error {
	set := &v1alpha1.AddonSet{ObjectMeta: metav1.ObjectMeta{Namespace: d.key.Namespace}}
	trial := d.fetched
	trial.Addons = []v1alpha1.Addon{{ObjectMeta: d.meta(d.name), Spec: spec}}
	rev, err := revision.Resolve(set, v1alpha1.Entry{Name: d.name}, preview.LibraryOf(&trial, d.key.Namespace), nil)
	if err == nil {
		_, err = render.New(engine.Local(), nil).Addon(context.Background(), rev, v1alpha1.Target{Revision: rev.Name})
	}
	return err
}

// manifestsOf refers to a source or, if part of it must not be delivered, copies the rest.
func (d *draft) manifestsOf(s *source) (v1alpha1.ManifestSource, bool) {
	omitted := words.Some(s.omitted)
	switch {
	case omitted == "" && s.isSecret():
		return v1alpha1.ManifestSource{Secret: s.Name}, true
	case omitted == "":
		return v1alpha1.ManifestSource{ConfigMap: s.Name}, true
	case len(s.objects) == 0:
		d.tell("%s is not referred to: it holds only %s", s, omitted)
		return v1alpha1.ManifestSource{}, false
	case s.isSecret() || slices.ContainsFunc(s.objects, holdsSecret):
		d.leaveOut("%s is left out: it holds %s, and the rest is secret and is not copied; take that out of it and convert again", s, omitted)
		return v1alpha1.ManifestSource{}, false
	}
	text, err := streamOf(s.objects)
	if err != nil || len(text) > maxInline {
		d.leaveOut("%s is left out: it holds %s, and the rest is too large to copy; take that out of it and convert again", s, omitted)
		return v1alpha1.ManifestSource{}, false
	}
	d.tell("%s is copied into the Addon without %s; edits to it will not arrive, unless you take that out and convert again", s, omitted)
	d.warnIfLarge(len(text))
	return v1alpha1.ManifestSource{Inline: text}, true
}

func (d *draft) warnIfLarge(size int) {
	if size > largeInline {
		d.tell(`the Addon is large; apply it with "kubectl apply --server-side"`)
	}
}

func holdsSecret(object manifest.Object) bool { return refOf(object).IsSecret() }

func streamOf(objects []manifest.Object) (string, error) {
	documents := make([]string, len(objects))
	for i, object := range objects {
		text, err := manifest.ToYAML(object.JSON)
		if err != nil {
			return "", err
		}
		documents[i] = string(text)
	}
	return strings.Join(documents, "---\n"), nil
}
