package diff

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/cluster"
	"github.com/fitout-dev/fitout/internal/core/digest"
	"github.com/fitout-dev/fitout/internal/core/inventory"
	"github.com/fitout-dev/fitout/internal/core/plan"
	"github.com/fitout-dev/fitout/internal/core/revision"
	"github.com/fitout-dev/fitout/internal/core/rollout"
	"github.com/fitout-dev/fitout/internal/kube/fleet"
)

// The actions on a Fleet object.
const (
	actionWrite  = "Write"
	actionDelete = "Delete"
)

// remove reports an add-on that the cluster is no longer given. skipped is nil unless its Addon skips the cluster.
func (c *comparison) remove(ctx context.Context, was *v1alpha1.Assignment, skipped *plan.Decision) {
	change := Change{Addon: was.Name, Change: Remove, Set: was.Set, AtOnce: true, Effect: Effect{FromVersion: was.Version, Removal: Kept}}
	releases := c.releasesOf(ctx, was)
	change.FleetObjects = c.fleetObjects(was.Name, actionDelete, releases)
	var found content
	switch {
	case c.to == nil:
		change.Removal = ClusterGone
	case c.queued[was.Name].Uninstall:
		change.Removal, change.AtOnce = Uninstalled, false
		for _, ref := range inventory.Of(releases...) {
			found.objects = append(found.objects, removed(ref, ref.IsCRD() || c.takenOver(was.Name, ref) || ref.IsNamespace() && slices.Contains(was.FoundNamespaces, ref.Name)))
		}
		fallthrough
	default:
		found.notes = []string{c.whyRemoved(was, skipped)}
	}
	if change.Removal == Kept && was.RemovalPolicy == v1alpha1.RemovalUninstall && (skipped != nil || was.Paused) {
		found.notes = append(found.notes, "removalPolicy is Uninstall, but a skipped or paused add-on is never uninstalled")
	}
	c.emit(change, found.sealed())
}

func (c *comparison) whyRemoved(was *v1alpha1.Assignment, skipped *plan.Decision) string {
	if skipped != nil {
		return "it is now skipped: " + skipped.Message
	}
	if setOf(c.To, was.Set) == nil {
		return "AddonSet " + was.Set + " is removed"
	}
	for _, miss := range c.plan.Misses {
		if miss.Set == was.Set {
			return "AddonSet " + was.Set + " no longer matches: " + miss.Reason
		}
	}
	return "AddonSet " + was.Set + " no longer lists it"
}

// takenOver reports whether an object that one add-on gives up goes to another.
func (c *comparison) takenOver(addon string, ref inventory.Ref) bool {
	for name, arrived := range c.arriving {
		for _, object := range arrived.replacement.Arriving {
			if name != addon && object.Name == ref.Name && object.Key() == ref.Key() {
				return true
			}
		}
	}
	return false
}

// arrive reports an add-on with a new target.
func (c *comparison) arrive(ctx context.Context, decision plan.Decision) {
	was, next, arrived := c.record.Addon(decision.Name), c.next.Addon(decision.Name), c.arriving[decision.Name]
	change := Change{Addon: decision.Name, Change: Add, Set: decision.Set, Effect: Effect{ToVersion: decision.Target.Version}}
	change.AtOnce = c.queued[decision.Name].Target == nil || was == nil
	var found content
	if was == nil || len(was.Releases) == 0 || was.Removal == v1alpha1.RemovalUninstalling {
		found = c.installed(decision, arrived)
	} else {
		found = c.updated(ctx, was, decision, arrived)
		found.notes = slices.Concat(found.notes, policyNotes(was.Controls, decision.Controls))
		switch {
		case was.Removal == v1alpha1.RemovalKept:
			found.notes = append(found.notes, "it takes up the objects that were kept on the cluster")
		case found.same && was.Version == decision.Target.Version && !actsDifferently(was.Controls, decision.Controls):
			change.Change, change.FromVersion = None, was.Version
			found.notes = append(found.notes, "a new revision renders the same objects; only the labels of its Fleet objects change")
		default:
			change.Change, change.FromVersion = Update, was.Version
		}
	}
	for _, warning := range decision.Warnings {
		c.warnings = append(c.warnings, Problem{Addon: decision.Name, Message: warning, Clusters: []string{c.key.String()}})
	}
	had := c.releasesOf(ctx, was)
	if change.Held = c.held(decision, change.AtOnce); change.Held == "" {
		stays := slices.DeleteFunc(slices.Clone(arrived.replacement.Releases), func(r v1alpha1.Release) bool { return r.Dropped })
		goes := slices.DeleteFunc(slices.Clone(had), func(old v1alpha1.Release) bool {
			return was.Removal == v1alpha1.RemovalKept || slices.ContainsFunc(stays, func(r v1alpha1.Release) bool { return r.Step == old.Step })
		})
		change.FleetObjects = append(c.fleetObjects(decision.Name, actionWrite, stays), c.fleetObjects(decision.Name, actionDelete, goes)...)
	} else if was != nil && next != nil && was.Removal == "" && actsDifferently(was.Controls, next.Controls) {
		change.FleetObjects = c.fleetObjects(decision.Name, actionWrite, had)
	}
	c.emit(change, found)
}

// stay reports the policies of an add-on that keeps its target. They take effect even beside an error.
func (c *comparison) stay(ctx context.Context, decision plan.Decision) {
	was, next := c.record.Addon(decision.Name), c.next.Addon(decision.Name)
	if was == nil || next == nil || was.Removal != "" {
		return
	}
	notes := policyNotes(was.Controls, next.Controls)
	if len(notes) == 0 {
		return
	}
	change := Change{Addon: was.Name, Change: None, Set: next.Set, AtOnce: true, Effect: Effect{FromVersion: was.Version, ToVersion: was.Version}}
	if actsDifferently(was.Controls, next.Controls) {
		change.Change, change.FleetObjects = Update, c.fleetObjects(was.Name, actionWrite, c.releasesOf(ctx, was))
	}
	c.emit(change, content{notes: notes}.sealed())
}

// actsDifferently reports whether a change of policy rewrites the Fleet objects.
func actsDifferently(before, after v1alpha1.Controls) bool {
	return before.Paused != after.Paused || !after.Paused && (before.SyncPolicy == v1alpha1.SyncOnce) != (after.SyncPolicy == v1alpha1.SyncOnce)
}

func policyNotes(before, after v1alpha1.Controls) []string {
	if before == after {
		return nil
	}
	return slices.Concat(
		setting("removalPolicy", cmp.Or(before.RemovalPolicy, v1alpha1.RemovalKeep), cmp.Or(after.RemovalPolicy, v1alpha1.RemovalKeep)),
		setting("syncPolicy", cmp.Or(before.SyncPolicy, v1alpha1.SyncContinuous), cmp.Or(after.SyncPolicy, v1alpha1.SyncContinuous)),
		setting("adopt", before.Adopt, after.Adopt), setting("prune", before.Prune, after.Prune), setting("paused", before.Paused, after.Paused))
}

func setting[T comparable](name string, before, after T) []string {
	if before == after {
		return nil
	}
	return []string{fmt.Sprintf("%s: %v → %v", name, before, after)}
}

// held says what keeps a new target from starting, apart from its turn in the rollout.
func (c *comparison) held(decision plan.Decision, atOnce bool) string {
	set := setOf(c.To, decision.Set)
	switch {
	case decision.Controls.Paused:
		return "the add-on is paused"
	case atOnce:
		return ""
	case set.Annotations[v1alpha1.HoldAnnotation] != "":
		return "the rollout is paused"
	}
	for _, entry := range set.Status.Addons {
		if c.Live != nil && entry.Name == decision.Name && entry.Failure != nil && revision.Base(entry.Failure.Revision) == revision.Base(decision.Target.Revision) {
			return "the rollout is halted by a failure on " + entry.Failure.Cluster
		}
	}
	return ""
}

func (c *comparison) fleetObjects(addon, action string, releases []v1alpha1.Release) []FleetObject {
	namespace := c.key.Namespace
	if c.Live != nil {
		workspace, _, _ := strings.Cut(c.Live.Statuses[c.key].FleetCluster, "/")
		namespace = cmp.Or(workspace, namespace)
	}
	var objects []FleetObject
	for _, release := range releases {
		objects = append(objects, FleetObject{Namespace: namespace, Name: fleet.ObjectName(c.key, addon, release.Step), Action: action})
	}
	return objects
}

// emit completes a change, and gives it the key that it shares with the same change on other clusters.
func (c *comparison) emit(change Change, found content) {
	current := cmp.Or(c.to, c.from)
	if c.to != nil && cluster.Paused(c.to) {
		change.Held, change.FleetObjects = "the Cluster is paused", nil
	}
	var policy rollout.Policy
	if set := setOf(c.To, change.Set); set != nil {
		policy = rollout.PolicyOf(set.Spec.Rollout, nil)
	}
	change.Cluster, change.wave = c.key.String(), policy.WaveOf(current.Labels)
	change.Wave, change.FleetObjects = policy.WaveName(change.wave), append([]FleetObject{}, change.FleetObjects...)
	for _, object := range found.objects {
		change.RestartsPods = change.RestartsPods || object.RestartsPods
		change.Immutable = change.Immutable || len(object.Immutable) > 0
	}
	c.groups = append(c.groups, &Group{
		Addon: change.Addon, Change: change.Change, Effect: change.Effect, Notes: found.notes, Objects: found.objects, changes: []Change{change},
		key: digest.Of(32, append([]string{change.Addon, string(change.Change), fmt.Sprintf("%#v", change.Effect), found.key}, found.notes...)...), context: found.context,
	})
}
