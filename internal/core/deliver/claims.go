package deliver

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/inventory"
	"github.com/fitout-dev/fitout/internal/core/render"
	"github.com/fitout-dev/fitout/internal/core/revision"
	"github.com/fitout-dev/fitout/internal/core/seq"
)

// releaseRef lets a release be claimed like an object: two add-ons in one release would prune each other.
func releaseRef(namespace, name string) inventory.Ref {
	return inventory.Ref{Kind: "the Helm release", Namespace: namespace, Name: name}
}

// claimsOf lists what rendered releases take up on a cluster.
func claimsOf(releases []render.Release) []inventory.Ref {
	var refs []inventory.Ref
	for _, release := range releases {
		refs = append(append(refs, refsOf(release.Objects)...), releaseRef(release.Namespace, release.Name))
	}
	return refs
}

// claimed lists what recorded releases take up.
func claimed(releases []v1alpha1.Release) []inventory.Ref {
	refs := inventory.Of(releases...)
	for _, release := range releases {
		refs = append(refs, releaseRef(release.Namespace, release.Name))
	}
	return refs
}

// claims are objects with the add-on that has them, by the object's name.
type claims map[string][]claim

type claim struct {
	inventory.Ref
	addon string
}

func (c claims) add(addon string, refs []inventory.Ref) claims {
	for _, ref := range refs {
		c[ref.Name] = append(c[ref.Name], claim{ref, addon})
	}
	return c
}

// holder names the add-on that has an object, or is empty.
func (c claims) holder(ref inventory.Ref) string {
	if i := slices.IndexFunc(c[ref.Name], func(other claim) bool { return other.Is(ref) }); i >= 0 {
		return c[ref.Name][i].addon
	}
	return ""
}

// others are the add-ons of the record that are still managed.
func (a *addon) others() []v1alpha1.Assignment {
	return seq.Filter(a.record.Addons, func(other v1alpha1.Assignment) bool {
		return other.Name != a.Name && other.Removal != v1alpha1.RemovalKept
	})
}

// othersClaims is what the other add-ons have and, with wishes, what they are about to have or have queued.
// It comes with a stop while one of them is still being rendered: what it would take up must not be deleted meanwhile.
func (a *addon) othersClaims(wishes bool) (all claims, unfinished *stop) {
	all = claims{}
	wish := func(name string, rev *revision.Revision, target v1alpha1.Target) {
		if rev == nil || target.Hash != "" {
			return
		}
		// An add-on that cannot be rendered claims nothing new, and checks for itself when it can.
		releases, err := a.rendered(rev, target)
		if all.add(name, claimsOf(releases)); errors.Is(err, ErrPending) {
			unfinished = awaitWish(name)
		}
	}
	for _, planned := range a.Plan.Addons {
		if wishes && planned.Name != a.Name && planned.Pending() && !planned.Unchanged {
			unfinished = awaitWish(planned.Name)
		}
	}
	for _, other := range a.others() {
		if all.add(other.Name, claimed(other.Releases)); !wishes || other.Removal != "" {
			continue
		}
		if !a.atTarget(other.Name, revision.TargetID(other.Target)) || len(inventory.Of(other.Releases...)) == 0 {
			rev, _ := a.revisionOf(&other) // that add-on reports it
			wish(other.Name, rev, other.Target)
		}
		if target := a.queued[other.Name].Target; target != nil {
			wish(other.Name, a.Plan.Addon(other.Name).Revision, *target)
		}
	}
	return all, unfinished
}

// overlap finds an object that the add-on would share with another. What already runs stays, and a rollback yields to no wish.
func (a *addon) overlap(wanted []inventory.Ref) (stopped *stop) {
	held := claims{}.add(a.Name, claimed(a.Releases))
	gained := seq.Filter(wanted, func(ref inventory.Ref) bool { return held.holder(ref) == "" })
	if len(a.releasesOf(a.Name)) > 0 || a.status.Direct != "" {
		wanted = gained
	}
	if len(wanted) == 0 {
		return nil
	}
	others, _ := a.othersClaims(len(gained) > 0 && !a.goingBack()) // a slow render holds only its own add-on
	leaving := claims{}
	for _, other := range a.others() {
		leaving.add(other.Name, inventory.ParseAll(other.Leaving)) // Helm has yet to delete these
	}
	for _, ref := range wanted {
		other := others.holder(ref)
		if bare := (inventory.Ref{APIVersion: ref.APIVersion, Kind: ref.Kind, Name: ref.Name}); others.holder(bare) != "" && a.definedAsClusterScoped(ref, others) {
			ref, other = bare, others.holder(bare)
		}
		if other != "" && !a.uninstalls(other) {
			return stopf(v1alpha1.StateBlocked, v1alpha1.ReasonConflict, "%s and %s both render %s", a.Name, other, ref.Describe()).then("take it out of one")
		}
		if other = cmp.Or(other, leaving.holder(ref)); other != "" && stopped == nil {
			stopped = awaitRelease(other, ref)
		}
	}
	return stopped
}

// definedAsClusterScoped asks the add-ons that have CRDs of an object's group. A render knows only its own add-on's.
func (a *addon) definedAsClusterScoped(ref inventory.Ref, all claims) bool {
	definers := map[string]bool{}
	for name, held := range all {
		if strings.HasSuffix(name, "."+ref.Group()) {
			for _, crd := range seq.Filter(held, claim.IsCRD) {
				definers[crd.addon] = true
			}
		}
	}
	return slices.ContainsFunc(a.others(), func(other v1alpha1.Assignment) bool {
		rev, _ := a.revisionOf(&other) // that add-on reports it
		if !definers[other.Name] || rev == nil || other.Hash != "" {
			return false
		}
		releases, _ := a.rendered(rev, other.Target)
		return render.ClusterScoped(releases, ref)
	})
}

func awaitWish(other string) *stop {
	return progressing("waits to see whether %s takes up what it drops", other)
}

func awaitRelease(other string, ref inventory.Ref) *stop {
	return progressing("waits for %s to let go of %s", other, ref.Describe())
}

// uninstalls reports whether an add-on of the record is being uninstalled, or waits to be.
func (p *pass) uninstalls(addon string) bool {
	return p.record.Addon(addon).Removal == v1alpha1.RemovalUninstalling || p.queued[addon].Uninstall
}

// droppedBy names another add-on that spares an object, or is empty.
func (a *addon) droppedBy(ref inventory.Ref) string {
	for _, other := range a.others() {
		if spares(&other, ref) {
			return other.Name
		}
	}
	return ""
}

// spares reports whether an add-on's unfinished change drops an object that must stay.
func spares(a *v1alpha1.Assignment, ref inventory.Ref) bool {
	return slices.ContainsFunc(inventory.ParseAll(a.Spared), ref.Is) && !slices.ContainsFunc(inventory.Of(a.Releases...), ref.Is)
}
