package deliver

import (
	"errors"
	"slices"
	"strings"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/inventory"
	"github.com/fitout-dev/fitout/internal/core/plan"
	"github.com/fitout-dev/fitout/internal/core/render"
	"github.com/fitout-dev/fitout/internal/core/revision"
)

// check renders the add-on and finds what forbids delivering it. It reads nothing from the cluster, and writes nothing.
func (a *addon) check() (Replacement, *stop) {
	if a.RevisionNamespace != a.Cluster.Namespace && !slices.ContainsFunc(a.Plan.Sets, func(set string) bool { return strings.HasPrefix(set, a.RevisionNamespace+"/") }) {
		return Replacement{}, stopf(v1alpha1.StateBlocked, v1alpha1.ReasonNotSelected,
			"its revision is in namespace %s, where no set selects this cluster; what runs is left alone", a.RevisionNamespace)
	}
	if a.Hash != "" {
		return Replacement{}, stopf(v1alpha1.StateBlocked, v1alpha1.ReasonRevisionMissing, "its inputs were lost with its record, so what runs is left alone").
			then("roll out a change, without syncPolicy: Once")
	}
	releases, err := a.rendered(a.rev, a.Target)
	switch {
	case errors.Is(err, ErrPending) && a.before.Health == v1alpha1.StateFailed && !a.before.Held:
		return Replacement{}, a.asBefore() // a retry is no news
	case errors.Is(err, ErrPending):
		return Replacement{}, progressing("downloading and rendering its sources")
	case err != nil:
		return Replacement{}, a.failed(RenderProblem(err))
	}
	replacement, problem := Replace(a.Releases, a.settled(releases), a.rev.Addon.Bootstrap, a.Prune || a.goingBack())
	if problem != nil {
		return replacement, blocked(problem)
	}
	if stopped := a.overlap(claimsOf(releases)); stopped != nil {
		return replacement, stopped
	}
	if stopped := a.labelClash(releases); stopped != nil {
		return replacement, stopped
	}
	a.rendering = releases
	return replacement, a.refuseSecondWriter(claimsOf(releases))
}

// RenderProblem tells a source that may come back from a fault of the add-on's own.
func RenderProblem(err error) *plan.Problem {
	if errors.As(err, &render.SourceError{}) {
		return plan.Problemf(v1alpha1.ReasonSourceUnavailable, "%v", err)
	}
	return plan.Problemf(v1alpha1.ReasonRenderFailed, "%v", err)
}

func (a *addon) asBefore() *stop {
	return &stop{State: a.before.Health, Problem: plan.Problem{Reason: plan.Reason(a.before.Reason), Message: a.before.Message, Next: a.before.Next}, waitsFor: a.before.WaitsFor}
}

// goingBack reports whether the target is the one that ran before. Removing what a bad change added needs no consent.
func (a *addon) goingBack() bool {
	return a.Trial != nil && a.Trial.Fix && a.Previous != nil && a.id == revision.TargetID(*a.Previous)
}

// prepare does all that must come before the first write at a target: the checks, the look at the cluster,
// the protection of what must not be pruned, and the record of what is about to be delivered.
func (a *addon) prepare() *stop {
	if a.prepared {
		return nil
	}
	if stopped := a.relist(a.Assignment); stopped != nil {
		return stopped
	}
	replacement, stopped := a.check()
	if stopped != nil {
		delete(a.Decision.Timers, Timer{a.Name, a.id, timerChecked})
		return stopped
	}
	if stopped := a.vetTakeover(); stopped != nil {
		return stopped
	}
	recreated, stopped := a.inherit(replacement)
	if stopped != nil {
		return stopped
	}
	if stopped := a.look(replacement, recreated); stopped != nil {
		return stopped
	}
	spared, stopped := a.spare(replacement.Leaving, replacement.Protect)
	if stopped != nil {
		return stopped
	}
	// One that is not there yet cannot be annotated, and an earlier target that is still in Fleet may bring it.
	a.Spared = with(a.Spared, spared)
	if stopped := a.annotate(inventory.ParseAll(a.Spared), keep); stopped != nil {
		return stopped
	}
	isSpared := func(ref inventory.Ref) bool { return slices.Contains(spared, ref) }
	doomed := slices.DeleteFunc(replacement.Doomed, isSpared)
	// What an earlier target dropped may be wanted again, or by now be another add-on's.
	wanted := claims{}.add(a.Name, claimsOf(a.rendering))
	a.Leaving = slices.DeleteFunc(with(a.Leaving, doomed), func(line string) bool {
		return isSpared(inventory.Parse(line)) || wanted.holder(inventory.Parse(line)) != ""
	})
	a.Releases, a.Listed, a.prepared = replacement.Releases, a.id, true
	a.save()
	return nil
}

// spare returns those of the leaving objects that must stay:
// the ones in protect, the ones that were there first, and the ones that another add-on takes up.
func (a *addon) spare(leaving, protect []inventory.Ref) ([]inventory.Ref, *stop) {
	if len(leaving) == 0 {
		return protect, nil
	}
	others, stopped := a.othersClaims(true)
	if stopped != nil {
		return nil, stopped
	}
	spared := slices.Clone(protect)
	for _, ref := range leaving {
		heir := others.holder(ref)
		if (heir != "" || a.wasFound(ref)) && !slices.Contains(spared, ref) {
			spared = append(spared, ref)
		}
		if heir != "" && !a.wasFound(ref) {
			if stopped := a.passOn(ref, heir); stopped != nil {
				return nil, stopped
			}
		}
	}
	return spared, nil
}

// passOn leaves an object to another add-on, whose look would otherwise take it for a stranger's.
func (a *addon) passOn(ref inventory.Ref, heir string) *stop {
	stopped := a.annotate([]inventory.Ref{ref}, map[string]string{inventory.OwnerAnnotation: heir})
	if stopped == nil {
		a.passedOn[ref.Key()] = heir
	}
	return stopped
}

var keep = map[string]string{inventory.PolicyAnnotation: inventory.Keep}

// wasFound reports whether the record says that an object was there before the add-on.
func (a *addon) wasFound(ref inventory.Ref) bool {
	return ref.IsNamespace() && slices.Contains(a.FoundNamespaces, ref.Name) || slices.ContainsFunc(inventory.ParseAll(a.Found), ref.Is)
}
