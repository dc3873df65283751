package diff

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/cluster"
	"github.com/fitout-dev/fitout/internal/core/deliver"
	"github.com/fitout-dev/fitout/internal/core/digest"
	"github.com/fitout-dev/fitout/internal/core/inventory"
	"github.com/fitout-dev/fitout/internal/core/plan"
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
	var found content
	if c.to == nil {
		gone := &deliver.Foreseen{}
		for _, release := range releases {
			gone.Withdrawn = append(gone.Withdrawn, release.Step)
		}
		change.Removal, change.FleetObjects = ClusterGone, c.fleetObjects(was.Name, gone)
		c.emit(change, found.sealed())
		return
	}
	foreseen := c.forecast.Addons[was.Name]
	found.notes, change.FleetObjects = []string{c.whyRemoved(was, skipped)}, c.fleetObjects(was.Name, foreseen)
	if foreseen.Uninstalled {
		change.Removal, change.AtOnce, change.Held = Uninstalled, false, string(foreseen.Held)
		slices.Reverse(change.FleetObjects) // the last step is uninstalled first, but the report lists steps in their order
		found.objects = leaving(slices.Concat(inventory.Of(releases...), inventory.ParseAll(was.Leaving)), foreseen)
		if slices.ContainsFunc(foreseen.Deletes, inventory.Ref.IsNamespace) {
			found.notes = append(found.notes, namespaceNote)
		}
	}
	if change.Removal == Kept && was.RemovalPolicy == v1alpha1.RemovalUninstall && (skipped != nil || was.Paused) {
		found.notes = append(found.notes, "removalPolicy is Uninstall, but a skipped or paused add-on is never uninstalled")
	}
	c.emit(change, found.sealed())
}

// vacate reports the Namespaces that an earlier uninstall left to other add-ons, if those now move out.
func (c *comparison) vacate(was *v1alpha1.Assignment) {
	last, foreseen := c.status.Addon(was.Name), c.forecast.Addons[was.Name]
	if last != nil && len(last.WaitsFor) > 0 && len(foreseen.Deletes) > 0 {
		found := content{objects: leaving(nil, foreseen), notes: []string{namespaceNote}}
		c.emit(Change{Addon: was.Name, Change: Remove, Set: was.Set, AtOnce: true, Effect: Effect{Removal: Uninstalled}}, found.sealed())
	}
}

const namespaceNote = "a Namespace stays while it holds anything else"

func (c *comparison) whyRemoved(was *v1alpha1.Assignment, skipped *plan.Decision) string {
	if skipped != nil {
		return "it is now skipped: " + skipped.Message
	}
	if setOf(c.To, was.Set) == nil {
		return "AddonSet " + was.Set + " is removed"
	}
	for _, miss := range c.forecast.Plan.Misses {
		if miss.Set == was.Set {
			return "AddonSet " + was.Set + " no longer matches: " + miss.Reason
		}
	}
	return "AddonSet " + was.Set + " no longer lists it"
}

// leaving lists those of an add-on's objects that it will no longer have, each as deleted or as kept.
func leaving(had []inventory.Ref, foreseen *deliver.Foreseen) []*Object {
	seen := sets.New[string]()
	for _, release := range foreseen.Releases {
		if release.Incomplete {
			had = nil // what it seems to lack may only be unseen
		}
		for _, object := range release.Objects {
			seen.Insert(object.Key())
		}
	}
	var objects []*Object
	for _, ref := range slices.Concat(had, foreseen.Deletes) {
		if !seen.Has(ref.Key()) {
			objects = append(objects, removed(ref, !slices.ContainsFunc(foreseen.Deletes, ref.Is)))
			seen.Insert(ref.Key())
		}
	}
	return objects
}

// arrive reports an add-on with a new target.
func (c *comparison) arrive(ctx context.Context, decision plan.Decision, foreseen *deliver.Foreseen) {
	was := c.record.Addon(decision.Name)
	change := Change{
		Addon: decision.Name, Change: Add, Set: decision.Set, AtOnce: !foreseen.Queued || was == nil, FleetObjects: c.fleetObjects(decision.Name, foreseen),
		Effect: Effect{ToVersion: decision.Target.Version, Held: string(foreseen.Held)},
	}
	var found content
	if was == nil || len(was.Releases) == 0 || was.Removal == v1alpha1.RemovalUninstalling {
		found = c.installed(decision, foreseen)
	} else {
		found = c.updated(ctx, was, decision, foreseen)
		unseen := c.standInNotes(c.running(was), decision)
		found.same = found.same && len(unseen) == 0
		found.notes = slices.Concat(found.notes, unseen, policyNotes(was.Controls, decision.Controls))
		switch version := c.running(was).Version; {
		case was.Removal == v1alpha1.RemovalKept:
			found.notes = append(found.notes, "it takes up the objects that were kept on the cluster")
		case found.same && version == decision.Target.Version && !actsDifferently(was.Controls, decision.Controls):
			change.Change, change.FromVersion = None, version
			found.notes = append(found.notes, "a new revision renders the same objects; only the labels of its Fleet objects change")
		default:
			change.Change, change.FromVersion = Update, version
		}
	}
	for _, warning := range decision.Warnings {
		c.warnings = append(c.warnings, Problem{Addon: decision.Name, Message: warning, Clusters: []string{c.key.String()}})
	}
	c.emit(change, found)
}

// stay reports the policies of an add-on that keeps its target. They take effect even beside an error.
func (c *comparison) stay(decision plan.Decision, foreseen *deliver.Foreseen) {
	was, next := c.record.Addon(decision.Name), c.forecast.Record.Addon(decision.Name)
	if was == nil || next == nil || was.Removal != "" {
		return
	}
	notes := policyNotes(was.Controls, next.Controls)
	if len(notes) == 0 {
		return
	}
	change := Change{Addon: was.Name, Change: None, Set: next.Set, AtOnce: true, Effect: Effect{FromVersion: was.Version, ToVersion: was.Version}}
	if change.FleetObjects = c.fleetObjects(was.Name, foreseen); actsDifferently(was.Controls, next.Controls) {
		change.Change = Update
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

func (c *comparison) fleetObjects(addon string, foreseen *deliver.Foreseen) []FleetObject {
	workspace, _, _ := strings.Cut(c.status.FleetCluster, "/")
	var objects []FleetObject
	for i, step := range slices.Concat(foreseen.Written, foreseen.Withdrawn) {
		objects = append(objects, FleetObject{Namespace: cmp.Or(workspace, c.key.Namespace), Name: fleet.ObjectName(c.key, addon, step), Action: actionDelete})
		if i < len(foreseen.Written) {
			objects[i].Action = actionWrite
		}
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
		if foreseen := c.forecast.Addons[change.Addon]; !change.AtOnce && foreseen.Queue != nil {
			c.noteWait(&change, set.AddonSet, *foreseen.Queue)
		}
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
