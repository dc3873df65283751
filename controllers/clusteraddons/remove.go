package clusteraddons

import (
	"context"
	"slices"
	"time"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/inventory"
	"github.com/fitout-dev/fitout/internal/core/plan"
	"github.com/fitout-dev/fitout/internal/core/words"
	"github.com/fitout-dev/fitout/internal/kube/fleet"
)

func removing(format string, args ...any) error {
	return stopf(v1alpha1.StateRemoving, v1alpha1.ReasonUninstalling, format, args...)
}

// uninstall removes the releases, the last first. When none is left, the add-on leaves the record.
func (d *delivery) uninstall(ctx context.Context) error {
	for len(d.Releases) > 0 {
		if err := d.removeRelease(ctx, d.Releases[len(d.Releases)-1]); err != nil {
			return err
		}
		d.Releases = d.Releases[:len(d.Releases)-1]
	}
	d.recheck(0) // a set may want it again
	return removing("uninstalled")
}

// prune removes a release that the add-on has dropped. Its objects are deleted one by one,
// because the release also holds some that have moved on.
func (d *delivery) prune(ctx context.Context, release v1alpha1.Release) error {
	if err := d.removeRelease(ctx, release); err != nil {
		return err
	}
	d.Releases = slices.DeleteFunc(d.Releases, func(r v1alpha1.Release) bool { return r.Step == release.Step })
	return nil
}

// removeRelease returns nil once the cluster itself shows that the release's objects are gone.
func (d *delivery) removeRelease(ctx context.Context, release v1alpha1.Release) error {
	if err := d.needWorkload(); err != nil {
		return err
	}
	holders, err := d.holders(ctx, true)
	if err != nil {
		return err
	}
	var doomed []inventory.Ref
	spares := release.Dropped
	for _, ref := range inventory.Of(release) {
		if ref.IsNamespace() && slices.Contains(d.FoundNamespaces, ref.Name) || len(holders[ref.Key()]) > 0 {
			spares = true
		} else if !ref.IsCRD() {
			doomed = append(doomed, ref)
		}
	}
	if err := d.retire(ctx, release, spares); err != nil {
		return err
	}
	remaining, err := d.remainingOwn(ctx, doomed)
	// Helm's uninstall can spare nothing, and knows nothing of what no agent adopted.
	if err == nil && len(remaining) > 0 && (spares || !d.hasAgent() || d.helmHadItsTime()) {
		err = d.workload.Delete(ctx, remaining)
	}
	if err == nil && len(remaining) == 0 {
		err = d.workload.DropValues(ctx, fleet.ObjectName(d.key, d.Name, release.Step), "")
	}
	if err != nil || len(remaining) == 0 {
		return d.onWorkload(err)
	}
	d.recheck(2 * time.Second)
	return removing("step %s: waits for %s to go", release.Step, words.Some(inventory.Describe(remaining)))
}

// helmGrace outlasts the pre-delete hook of a chart such as Calico's.
const helmGrace = 6 * time.Minute

// helmHadItsTime reports whether what is left will not go through Helm, as when its Fleet object was deleted by hand.
func (d *delivery) helmHadItsTime() bool {
	if d.note.unappliedSince.IsZero() {
		d.note.unappliedSince = d.now
	}
	return d.now.Sub(d.note.unappliedSince) > helmGrace
}

// retire deletes a release's Fleet object. Unless some objects must be spared, keepResources is first cleared and applied, so that Helm uninstalls.
func (d *delivery) retire(ctx context.Context, release v1alpha1.Release, spares bool) error {
	for _, object := range d.objectsOf(d.Name) {
		if object.Step != release.Step && object.Name != fleet.ObjectName(d.key, d.Name, release.Step) {
			continue
		}
		d.note.unappliedSince = time.Time{}
		if err := d.save(ctx); err != nil {
			return err
		}
		var err error
		report, _ := d.Fleet.Deployment(object)
		switch {
		case spares || object.Derived || object.Deleting || !d.hasAgent():
			err = d.Fleet.Delete(ctx, object)
		case object.Target != fleet.UninstallTarget:
			err = d.Fleet.Unkeep(ctx, object)
		case report.Applied || report.Failure != "":
			err = d.Fleet.Delete(ctx, object)
		}
		if err != nil {
			return err
		}
		return removing("step %s: waits for Fleet to let go of %s %s/%s", release.Step, object.Kind, object.Namespace, object.Name)
	}
	return nil
}

// dependents lists the add-ons that are to be uninstalled too and that must go before this one.
func (p *pass) dependents(a *v1alpha1.Assignment) []string {
	var names []string
	for _, other := range p.record.Spec.Addons {
		rev := p.running[other.Name]
		leaving := other.Removal == v1alpha1.RemovalUninstalling || p.queued[other.Name].Uninstall
		if other.Name != a.Name && leaving && rev != nil && plan.DependsOn(rev.Addon, a.Name, a.Role) {
			names = append(names, other.Name)
		}
	}
	return names
}
