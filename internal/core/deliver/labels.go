package deliver

import (
	"maps"
	"slices"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/plan"
	"github.com/fitout-dev/fitout/internal/core/render"
)

// Label makes these the add-on's labels and annotations on a Namespace, which it creates if need be. Others' stay.
// Fleet cannot do that: its agent sets them only after the install, deletes all others, and in 0.16 ignores pod-security's.
type Label struct {
	Namespace           string
	Labels, Annotations map[string]string
}

func (Label) onCluster() bool { return true }

func (a *addon) fixing() bool { return a.Trial != nil && a.Trial.Fix }

// label comes before a release is written, so that its first pod meets the labels.
func (a *addon) label(releases ...render.Release) *stop {
	wanted := a.rev.NamespaceMetadata()
	for _, release := range releases {
		had := ""
		if old, _ := a.inFleet(release.Step); old.Namespace == release.Namespace {
			had = old.NamespaceMetadata
		}
		if wanted == "" && had == "" {
			continue
		}
		// A broken CNI can cut off the webhook that judges Namespaces, and must still get its fix.
		needed := wanted != had && (!a.rev.Addon.Bootstrap || !a.fixing())
		if stopped := a.do(Label{release.Namespace, a.rev.Addon.NamespaceLabels, a.rev.Addon.NamespaceAnnotations}); needed && stopped != nil {
			return stopped
		}
	}
	return nil
}

// labelClash stops an add-on that gives a key of a Namespace another value than some other add-on does.
func (a *addon) labelClash(releases []render.Release) *stop {
	for _, other := range a.Plan.Addons {
		if other.Name == a.Name || other.Action != plan.Deliver || other.Revision == nil || a.fixing() {
			continue
		}
		// A newcomer is the one to wait, and must not hold up the changes of what runs.
		if recorded := a.record.Addon(other.Name); a.Installed && (recorded == nil || len(recorded.Releases) == 0) {
			continue
		}
		ours, theirs := a.rev.Addon, other.Revision.Addon
		keys := append(differing(ours.NamespaceLabels, theirs.NamespaceLabels), differing(ours.NamespaceAnnotations, theirs.NamespaceAnnotations)...)
		if len(keys) == 0 {
			continue
		}
		steps, _ := render.StepsAt(theirs, other.Target.Version) // that add-on reports it
		for _, step := range steps {
			namespace, _ := render.NamespaceOf(theirs, step, other.Target)
			if slices.ContainsFunc(releases, func(r render.Release) bool { return r.Namespace == namespace }) {
				return blocked(plan.Problemf(v1alpha1.ReasonConflict, "it and the add-on %s give %s on Namespace %s different values", other.Name, keys[0], namespace).
					Then("make them agree, or give one another namespace"))
			}
		}
	}
	return nil
}

func differing(a, b map[string]string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(a)), func(key string) bool {
		value, ok := b[key]
		return !ok || value == a[key]
	})
}
