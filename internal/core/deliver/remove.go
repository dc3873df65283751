package deliver

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/inventory"
	"github.com/fitout-dev/fitout/internal/core/plan"
	"github.com/fitout-dev/fitout/internal/core/seq"
)

func removing(format string, args ...any) *stop {
	return stopf(v1alpha1.StateRemoving, v1alpha1.ReasonUninstalling, format, args...)
}

// uninstall removes the releases, the last first, and then the Namespaces that nothing else uses.
func (a *addon) uninstall() *stop {
	if stopped := a.relist(a.Assignment); stopped != nil {
		return stopped
	}
	for i := len(a.Releases) - 1; i >= 0; i-- {
		if stopped := a.remove(a.Releases[i]); stopped != nil {
			return stopped
		}
	}
	// Helm may never have been given the change that dropped these.
	if stopped := a.awaitGone(inventory.ParseAll(a.Leaving), true); stopped != nil {
		return stopped
	}
	namespaces, stopped := a.doomed(seq.Filter(inventory.Of(a.Releases...), inventory.Ref.IsNamespace))
	if stopped != nil {
		return stopped
	}
	inUse, why, stopped := a.clearNamespaces(namespaces)
	if stopped != nil {
		return stopped
	}
	// With no release left, only this shows that they are the add-on's.
	if stopped := a.annotate(inUse, map[string]string{inventory.OwnerAnnotation: a.Name}); stopped != nil {
		return stopped
	}
	*a.Assignment = v1alpha1.Assignment{Name: a.Name, Set: a.Set, Target: a.Target, Removal: v1alpha1.RemovalKept, Leaving: with(nil, inUse)}
	a.recheck(0) // a set may want it again
	return why
}

// doomed leaves out of a release's objects those that no removal may delete, and passes on those that another add-on takes up.
func (a *addon) doomed(refs []inventory.Ref) ([]inventory.Ref, *stop) {
	if len(refs) == 0 {
		return nil, nil
	}
	others, stopped := a.othersClaims(true)
	var doomed []inventory.Ref
	for _, ref := range refs {
		heir := others.holder(ref)
		switch {
		case stopped != nil || a.wasFound(ref) || spares(a.Assignment, ref):
		case heir != "":
			stopped = a.passOn(ref, heir)
		case !ref.IsCRD():
			doomed = append(doomed, ref)
		}
	}
	return doomed, stopped
}

// remove returns nil once the cluster itself shows that a release's objects are gone, its Namespaces aside.
// The release stays in the record until the last, so that an uninstall which is called off knows what to bring back.
func (a *addon) remove(release v1alpha1.Release) *stop {
	// Helm has more than the record if a change was broken off.
	if !release.Dropped {
		inHelm, stopped := a.inHelm(release.Namespace, release.Name)
		if release.Objects = with(release.Objects, inHelm); stopped != nil {
			return stopped
		}
	}
	all := inventory.Of(release)
	doomed, stopped := a.doomed(seq.Filter(all, func(ref inventory.Ref) bool { return !ref.IsNamespace() }))
	if stopped != nil {
		return stopped
	}
	live, stopped := a.live(doomed)
	if stopped != nil {
		return stopped
	}
	// Helm's uninstall runs a chart's hooks, but can spare nothing except CRDs, and knows nothing of what no agent adopted.
	d, _ := a.inFleet(release.Step)
	byHelm := a.hasAgent && !release.Dropped && !d.refused() && !a.wasFound(historyRef(release.Namespace, release.Name)) &&
		len(doomed) == len(all)-len(seq.Filter(all, func(ref inventory.Ref) bool { return ref.IsCRD() })) &&
		!slices.ContainsFunc(live, func(object *unstructured.Unstructured) bool {
			return object != nil && (!a.owns(object) || object.GetAnnotations()[inventory.FoundAnnotation] != "")
		})
	told, _ := a.since(timerUninstall + release.Step)
	if stopped := a.withdraw(release, byHelm); stopped != nil {
		return stopped
	}
	if stopped := a.awaitGone(doomed, !byHelm || a.Now.Sub(told) > helmGrace); stopped != nil {
		return stopped
	}
	return a.forget(a.Name, release)
}

const (
	// timerUninstall, with a step's name, is when Helm was told to uninstall it. It is zero if Helm was not.
	timerUninstall = "uninstall "
	// helmGrace outlasts the pre-delete hook of a chart such as Calico's. After it, fitout deletes what is left.
	helmGrace = 6 * time.Minute
)

// withdraw takes a release from Fleet. An uninstall first has the agent confirm whether Helm is to delete the objects,
// so nothing is deleted, and it can be called off, while the agent is away.
func (a *addon) withdraw(release v1alpha1.Release, byHelm bool) *stop {
	for _, d := range a.releasesOf(a.Name) {
		if d.Step != release.Step && (d.Step != "" || !d.Going) {
			continue
		}
		if !byHelm {
			a.setTimer(timerUninstall+release.Step, time.Time{})
		} else if !d.Going {
			a.setTimer(timerUninstall+release.Step, a.Now)
		}
		verb := letGo(d)
		switch {
		case d.Going || d.Misplaced || !a.hasAgent || a.ideal:
			verb = Withdraw
		case byHelm && d.Target != Unkept:
			verb = Unkeep
		case byHelm && d.answered():
			verb = Withdraw
		case byHelm:
			verb = ""
		case !release.Dropped && d.Target != Kept:
			verb = Keep
		}
		if verb != "" {
			a.save()
			a.ask(verb, d)
		}
		if !a.ideal {
			return removing("step %s: waits for Fleet to let go of %s", release.Step, d.Object.Describe())
		}
	}
	return nil
}

// forceKeep calls an uninstall off when the agent cannot apply that. It deletes Helm's history, without which Helm uninstalls nothing.
func (a *addon) forceKeep() {
	for i, d := range a.delivered {
		if d.Addon == a.Name && d.Target == Kept && d.Fault != NoFault && !d.Going && !d.Stray {
			// It goes even if another add-on is taking the release up: until that is applied, Helm would still uninstall it.
			had, stopped := a.inHelm(d.Namespace, d.Name)
			a.delivered[i].Applied = a.wasFound(historyRef(d.Namespace, d.Name)) ||
				stopped == nil && (len(had) == 0 || a.do(Forget{Release: v1alpha1.Release{Namespace: d.Namespace, Name: d.Name}}) == nil)
		}
	}
}

// callOffUninstall returns nil once no release of an add-on that is wanted again can be uninstalled by accident.
func (a *addon) callOffUninstall() (stopped *stop) {
	for _, d := range a.releasesOf(a.Name) {
		if verb := letGo(d); verb != Withdraw {
			if verb == Keep {
				a.ask(Keep, d)
			}
			stopped = stopf(v1alpha1.StateWaiting, v1alpha1.ReasonApplying, "step %s: its uninstall is called off, which the Fleet agent has yet to confirm", d.Step)
		}
	}
	if a.ideal {
		return nil
	}
	return stopped
}

// awaitGone returns nil once none of the objects is left that may be deleted. With now, fitout deletes them itself.
func (a *addon) awaitGone(refs []inventory.Ref, now bool) *stop {
	a.deletes = append(a.deletes, refs...)
	remaining, stopped := a.deletable(refs)
	if stopped == nil && now {
		stopped = a.delete(remaining)
	}
	if stopped != nil || len(remaining) == 0 {
		return stopped
	}
	a.recheck(2 * time.Second)
	return removing("waits for %s to go", some(remaining))
}

// deletable lists those of the objects that exist and that mayDelete allows.
func (a *addon) deletable(refs []inventory.Ref) ([]inventory.Ref, *stop) {
	live, stopped := a.live(refs)
	var remaining []inventory.Ref
	wanted := claims{}.add(a.Name, claimsOf(a.rendering))
	for i, ref := range refs {
		if a.mayDelete(live[i]) {
			// A kind of unknown scope may turn out to have no namespace, and so to be an object that is still wanted.
			if ref.Namespace = live[i].GetNamespace(); wanted.holder(ref) == "" {
				remaining = append(remaining, refs[i])
			}
		}
	}
	return remaining, stopped
}

// mayDelete reports whether an object is this add-on's, and nothing protects it.
func (a *addon) mayDelete(object *unstructured.Unstructured) bool {
	return a.owns(object) && !kept(object)
}

func kept(object *unstructured.Unstructured) bool {
	return object.GetAnnotations()[inventory.PolicyAnnotation] == inventory.Keep
}

func (a *addon) delete(refs []inventory.Ref) *stop {
	if len(refs) == 0 {
		return nil
	}
	a.save()
	return a.do(Delete{refs})
}

// forget removes what Helm and fitout have stored on the cluster about a release that Fleet has let go of.
// A later install would otherwise be an upgrade from it.
func (a *addon) forget(addon string, release v1alpha1.Release) *stop {
	if others, _ := a.othersClaims(false); others.holder(releaseRef(release.Namespace, release.Name)) == "" && !a.wasFound(historyRef(release.Namespace, release.Name)) {
		if stopped := a.do(Forget{Release: release}); stopped != nil {
			return stopped
		}
	}
	return a.do(DropValues{Addon: addon, Step: release.Step})
}

// historyRef stands in the record for the Secrets in which Helm keeps a release.
func historyRef(namespace, name string) inventory.Ref {
	return inventory.Ref{APIVersion: "v1", Kind: "Secret", Namespace: namespace, Name: "sh.helm.release.v1." + name}
}

// dependents lists the add-ons that are to be uninstalled too and that must go before this one.
func (p *pass) dependents(a *v1alpha1.Assignment) []string {
	var names []string
	for _, other := range p.record.Addons {
		rev, _ := p.revisionOf(&other)
		if other.Name != a.Name && p.uninstalls(other.Name) && rev != nil && plan.DependsOn(rev.Addon, a.Name, a.Role) {
			names = append(names, other.Name)
		}
	}
	return names
}
