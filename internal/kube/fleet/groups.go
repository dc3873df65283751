package fleet

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	fleetapi "github.com/rancher/fleet/pkg/apis/fleet.cattle.io/v1alpha1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"

	"github.com/fitout-dev/fitout/internal/core/seq"
)

// groups follows the shared objects, and gathers the edits of their members. Reads show an edit from the moment that it is made.
// One that is lost with the process is simply decided again.
type groups struct {
	objects     map[Kind]*watched[group]
	deployments *watched[Deployment]
	queue       workqueue.TypedRateLimitingInterface[groupKey]
	wake        func(cluster types.NamespacedName)

	mu      sync.Mutex
	batches map[groupKey]*batch
}

type groupKey struct {
	kind Kind
	types.NamespacedName
}

func (w Written) groupKey() groupKey {
	return groupKey{w.Kind, types.NamespacedName{Namespace: w.Namespace, Name: w.Name}}
}

// batch is what is yet to be written to one object.
type batch struct {
	// common is set by a Put, which may have to create or mend the object, and group is its summary.
	common *Object
	group  group
	edits  edits
	// refused has the API server's reason for not taking a member's edits.
	refused map[types.NamespacedName]string
	// notBefore spaces the writes.
	notBefore time.Time
}

func newGroups(api *connection) *groups {
	g := &groups{objects: map[Kind]*watched[group]{}, batches: map[groupKey]*batch{}}
	for _, kind := range []Kind{KindBundle, KindHelmOp} {
		g.objects[kind] = newWatched(api, kind.resource(), sharedStepLabel, summarizeGroup, func(g group) []string {
			return seq.Map(slices.Collect(maps.Keys(g.members)), types.NamespacedName.String)
		})
	}
	g.deployments = newWatched(api, GroupVersion.WithResource(fleetapi.BundleDeploymentResourceNamePlural), sharedStepLabel, summarizeDeployment,
		func(d Deployment) []string { return []string{d.FleetCluster.String()} })
	g.queue = workqueue.NewTypedRateLimitingQueue(workqueue.NewTypedItemExponentialFailureRateLimiter[groupKey](50*time.Millisecond, 30*time.Second))
	return g
}

// of lists a cluster's parts in shared objects.
func (g *groups) of(cluster types.NamespacedName) []Written {
	g.mu.Lock()
	defer g.mu.Unlock()
	found := map[groupKey]group{}
	for _, objects := range g.objects {
		for _, stored := range objects.find(cluster.String()) {
			found[stored.groupKey()] = stored
		}
	}
	for key, b := range g.batches {
		if len(b.edits[cluster]) > 0 {
			found[key] = g.view(key)
		}
	}
	var all []Written
	for key, stored := range found {
		m, refused := stored.members[cluster], ""
		b := g.batches[key]
		unwritten := b != nil && len(b.edits[cluster]) > 0
		if unwritten {
			m, refused = applyAll(m, b.edits[cluster]), b.refused[cluster]
			stored.Edited = stored.Edited && b.common == nil
		}
		// The last to leave is still named in the deleted object, which a shard that is down never releases.
		left := m.FleetCluster == "" || m.Leaving && stored.Deleting
		if w := stored.written(cluster, m); !left && stored.family != "" {
			if w.Unwritten = unwritten; refused != "" {
				w.Refused = refused
			}
			all = append(all, w)
		}
	}
	return all
}

// view is an object as it is stored, or else as it is about to be created. It is empty if it is neither.
func (g *groups) view(key groupKey) group {
	stored, exists := g.objects[key.kind].get(key.Namespace, key.Name)
	if b := g.batches[key]; !exists && b != nil {
		return b.group
	}
	return stored
}

func applyAll(m member, edits []edit) member {
	for _, change := range edits {
		m = change(m)
	}
	return m
}

// place names the first object of a share's family that has room. Clusters that change together so stay together, and share writes.
func (g *groups) place(share *Share) string {
	g.mu.Lock()
	defer g.mu.Unlock()
	for number := 0; ; number++ {
		key := groupKey{Kind(share.common.Kind), types.NamespacedName{Namespace: share.common.Namespace, Name: share.name(number)}}
		there := g.view(key)
		count := len(there.members)
		if b := g.batches[key]; b != nil {
			for cluster := range b.edits {
				if _, known := there.members[cluster]; !known {
					count++
				}
			}
		}
		if there.Name == "" || there.family == share.family() && !there.Deleting && count < groupSize {
			return key.Name
		}
	}
}

// change queues an edit of one member. common may be nil.
func (g *groups) change(key groupKey, cluster types.NamespacedName, common *Object, change edit) {
	g.mu.Lock()
	defer g.mu.Unlock()
	b := g.batches[key]
	if b == nil {
		b = &batch{edits: edits{}, refused: map[types.NamespacedName]string{}}
		g.batches[key] = b
	}
	if common != nil && b.common == nil {
		live := liveObject{TypeMeta: common.TypeMeta, ObjectMeta: common.ObjectMeta}
		live.Spec.Spec = common.Spec
		b.group = summarizeGroup(&live)
	}
	if common != nil {
		b.common = common
	}
	b.edits[cluster] = append(b.edits[cluster], change)
	delete(b.refused, cluster) // that was said of something else
	g.queue.Add(key)
}

// deployment finds what Fleet has passed on to a cluster from an object.
func (g *groups) deployment(object types.NamespacedName, fleetCluster string) (Deployment, bool) {
	all := g.deploymentsOn(types.NamespacedName{Namespace: object.Namespace, Name: fleetCluster})
	all = seq.Filter(all, func(d Deployment) bool { return d.Name == object.Name })
	if len(all) == 0 {
		return Deployment{}, false
	}
	// There are two while Fleet replaces the cluster's namespace, and neither can be trusted.
	all[0].Deleting = all[0].Deleting || len(all) > 1
	return all[0], true
}

func (g *groups) deploymentsOn(fleetCluster types.NamespacedName) []Deployment {
	return g.deployments.find(fleetCluster.String())
}

// byName finds the object that fitout wrote, and not the Bundle that Fleet has derived from it.
func (g *groups) byName(namespace, name string) (group, bool) {
	if chart, ok := g.objects[KindHelmOp].get(namespace, name); ok {
		return chart, true
	}
	return g.objects[KindBundle].get(namespace, name)
}

// follow wakes the clusters for which something has changed, and has objects with parked members looked after.
func (g *groups) follow(wake func(cluster types.NamespacedName)) error {
	g.wake = wake
	errs := []error{g.deployments.onChange(func(before, after *Deployment) {
		onDifference(before, after, func(d Deployment) {
			source, _ := g.byName(d.Namespace, d.Name)
			for cluster, m := range source.members {
				if m.FleetCluster == d.FleetCluster.Name && (isNews(before, after) || m.Parked) {
					if wake(cluster); m.Parked {
						g.queue.Add(source.groupKey())
					}
				}
			}
		})
	})}
	for _, objects := range g.objects {
		errs = append(errs, objects.onChange(g.notice))
	}
	return errors.Join(errs...)
}

func (g *groups) notice(before, after *group) {
	views := func(of *group) map[types.NamespacedName]Written {
		all := map[types.NamespacedName]Written{}
		if of != nil {
			for cluster, m := range of.members {
				w := of.written(cluster, m)
				w.Generation = 0 // any member raises it
				all[cluster] = w
			}
		}
		return all
	}
	was, is := views(before), views(after)
	for cluster, w := range is {
		if was[cluster] != w {
			g.wake(cluster)
		}
		delete(was, cluster)
	}
	for cluster := range was {
		g.wake(cluster)
	}
	changed := cmp.Or(after, before)
	source, _ := g.byName(changed.Namespace, changed.Name)
	for cluster, m := range source.members {
		if changed.Derived && (before == nil || after == nil) {
			g.wake(cluster)
		}
		if m.Parked {
			g.queue.Add(source.groupKey())
		}
	}
}
