package deliver

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/cluster"
	"github.com/fitout-dev/fitout/internal/core/inventory"
	"github.com/fitout-dev/fitout/internal/core/plan"
	"github.com/fitout-dev/fitout/internal/core/render"
	"github.com/fitout-dev/fitout/internal/core/revision"
	"github.com/fitout-dev/fitout/internal/core/seq"
)

// recoverRecord adds to the record each add-on that only Fleet still has, as when the ClusterAddons was deleted.
// It would otherwise pass for a first install, which waits for no rollout and asks no consent.
func (p *pass) recoverRecord() v1alpha1.ClusterAddonsSpec {
	record := *p.Snapshot.Record.DeepCopy()
	for _, d := range p.delivered {
		if !d.Stray && !d.Going && record.Addon(d.Addon) == nil {
			record.Addons = append(record.Addons, p.recoverAddon(d.Addon))
		}
	}
	return record
}

// noHash is the hash of a target that was being removed. Nothing matches it.
const noHash = "unknown"

func (p *pass) recoverAddon(name string) v1alpha1.Assignment {
	releases := seq.Filter(p.releasesOf(name), func(d Delivered) bool { return !d.Going })
	// Steps are written in order, so the first has the latest target.
	slices.SortStableFunc(releases, func(a, b Delivered) int { return cmp.Compare(p.position(a), p.position(b)) })
	first := releases[0]
	a := v1alpha1.Assignment{Name: name, Recovered: true, Installed: p.hasAgent}
	a.Target = v1alpha1.Target{Revision: first.Revision, RevisionNamespace: p.Cluster.Namespace, Version: first.Version, Sources: first.Sources, Hash: first.Target}
	if first.Target == Kept || first.Target == Unkept {
		a.Hash = noHash
	}
	for _, d := range releases {
		if !slices.ContainsFunc(a.Releases, func(r v1alpha1.Release) bool { return r.Step == d.Step }) {
			a.Releases = append(a.Releases, v1alpha1.Release{Step: d.Step, Name: d.Name, Namespace: d.Namespace})
		}
	}
	if rev, steps := p.stepsOf(first); rev != nil {
		a.RevisionNamespace, a.Role = rev.Namespace, rev.Addon.Role
		missing := slices.ContainsFunc(steps, func(step v1alpha1.Step) bool {
			return !slices.ContainsFunc(releases, func(d Delivered) bool { return d.Step == step.Name })
		})
		a.Installed = a.Installed && (!missing || !p.mayBeFirstInstall(name, rev))
	}
	return a
}

// mayBeFirstInstall tells a first install that has not got to its last step from a change that adds one.
func (p *pass) mayBeFirstInstall(addon string, rev *revision.Revision) bool {
	return slices.ContainsFunc(p.Sets, func(set plan.Set) bool {
		first := cmp.Or(set.Entries[addon].LastGood, set.Entries[addon].Revision)
		return first != nil && revision.Base(first.Name) == revision.Base(rev.Name) ||
			slices.ContainsFunc(set.Members(), func(m revision.Member) bool { return m.Name == addon && m.SyncPolicy == v1alpha1.SyncOnce })
	})
}

// RevisionsNamed lists the revisions that Decide will look for.
func (s *Snapshot) RevisionsNamed() []types.NamespacedName {
	var keys []types.NamespacedName
	addOwn := func(name string) {
		if name != "" {
			keys = append(keys, types.NamespacedName{Namespace: s.Cluster.Namespace, Name: name})
		}
	}
	for _, a := range s.Record.Addons {
		keys = append(keys, types.NamespacedName{Namespace: a.RevisionNamespace, Name: a.Revision})
		addOwn(a.Sources)
	}
	for _, d := range s.Fleet.Releases {
		if s.Record.Addon(d.Addon) == nil {
			addOwn(d.Sources)
		}
		for _, namespace := range SetNamespaces(s.Cluster) {
			if key := (types.NamespacedName{Namespace: namespace, Name: d.Revision}); s.Record.Addon(d.Addon) == nil && !slices.Contains(keys, key) {
				keys = append(keys, key)
			}
		}
	}
	return keys
}

// SetNamespaces lists where the sets of a cluster, and so its revisions, can be.
func SetNamespaces(c *clusterv1.Cluster) []string {
	if class, ok := cluster.ClassOf(c); ok && class.Namespace != c.Namespace {
		return []string{c.Namespace, class.Namespace}
	}
	return []string{c.Namespace}
}

func (p *pass) stepsOf(d Delivered) (*revision.Revision, []v1alpha1.Step) {
	for _, namespace := range SetNamespaces(p.Cluster) {
		if rev := p.Revisions[types.NamespacedName{Namespace: namespace, Name: d.Revision}].Value; rev != nil {
			steps, _ := render.StepsAt(rev.Addon, d.Version) // it has been rendered before
			return rev, steps
		}
	}
	return nil, nil
}

// position is a release's place among the steps of its revision. CRDs that were split from a step come just before it.
func (p *pass) position(d Delivered) int {
	_, steps := p.stepsOf(d)
	var names []string
	for _, step := range steps {
		names = append(names, step.Name+"-crds", step.Name)
	}
	return slices.Index(names, d.Step)
}

// relist adds to a recovered add-on's releases the objects that Helm has on record.
func (p *pass) relist(a *v1alpha1.Assignment) (stopped *stop) {
	for i := range a.Releases {
		if release := &a.Releases[i]; a.Recovered && !release.Dropped {
			refs, problem := p.inHelm(release.Namespace, release.Name)
			release.Objects, stopped = with(release.Objects, refs), cmp.Or(stopped, problem)
		}
	}
	return stopped
}

// with returns a sorted list of objects that has these too.
func with(lines []string, refs []inventory.Ref) []string {
	lines, listed := slices.Clone(lines), claims{}.add("listed", inventory.ParseAll(lines))
	for _, ref := range refs {
		if listed.holder(ref) == "" {
			lines = append(lines, ref.String())
			listed.add("listed", []inventory.Ref{ref})
		}
	}
	slices.Sort(lines)
	return lines
}
