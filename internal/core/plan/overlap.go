package plan

import (
	"slices"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/inventory"
	"github.com/fitout-dev/fitout/internal/core/render"
)

// releaseRef lets a release be claimed like an object: two add-ons in one release would prune each other.
func releaseRef(namespace, name string) inventory.Ref {
	return inventory.Ref{Kind: "the Helm release", Namespace: namespace, Name: name}
}

// Claims lists what rendered releases take up on a cluster.
func Claims(releases []render.Release) []inventory.Ref {
	var refs []inventory.Ref
	for _, release := range releases {
		for _, object := range release.Objects {
			refs = append(refs, object.Ref)
		}
		refs = append(refs, releaseRef(release.Namespace, release.Name))
	}
	return refs
}

// Claimed lists what recorded releases take up.
func Claimed(releases []v1alpha1.Release) []inventory.Ref {
	refs := inventory.Of(releases...)
	for _, release := range releases {
		refs = append(refs, releaseRef(release.Namespace, release.Name))
	}
	return refs
}

// Gained leaves out the claims that an add-on already holds: in a conflict, what already runs stays.
func Gained(claims []inventory.Ref, recorded []v1alpha1.Release) []inventory.Ref {
	held := map[string]bool{}
	for _, ref := range Claimed(recorded) {
		held[ref.Key()] = true
	}
	return slices.DeleteFunc(claims, func(ref inventory.Ref) bool { return held[ref.Key()] })
}

// Overlap finds a claim that an add-on shares with another. holders maps the keys of claims to the add-ons that have them.
func Overlap(addon string, claims []inventory.Ref, holders map[string][]string) *Problem {
	for _, ref := range claims {
		for _, other := range holders[ref.Key()] {
			if other != addon {
				return Problemf(v1alpha1.ReasonConflict, "%s and %s both render %s; take it out of one", addon, other, ref.Describe())
			}
		}
	}
	return nil
}
