package fleet

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/words"
)

const (
	// gather is the least time between two writes of an object. Each costs Fleet a pass over all clusters of the workspace.
	gather  = 2 * time.Second
	writers = 4
)

// run writes the gathered edits until the context ends.
func (g *groups) run(ctx context.Context) {
	context.AfterFunc(ctx, g.queue.ShutDown)
	var running sync.WaitGroup
	for range writers {
		running.Go(func() {
			for key, stopped := g.queue.Get(); !stopped; key, stopped = g.queue.Get() {
				err := g.tend(ctx, key)
				if err == nil {
					g.queue.Forget(key)
				} else if g.queue.AddRateLimited(key); ctx.Err() == nil && !apierrors.IsConflict(err) {
					log.FromContext(ctx).Error(err, "Cannot write a shared Fleet object", "kind", key.kind, "object", key.NamespacedName)
				}
				g.queue.Done(key)
			}
		})
	}
	running.Wait()
}

type edits = map[types.NamespacedName][]edit

// tend writes an object's edits, and clears away what its parked members have left.
func (g *groups) tend(ctx context.Context, key groupKey) error {
	together, alone, common, wait := g.take(key)
	if wait > 0 {
		g.queue.AddAfter(key, wait)
		return nil
	}
	err := g.flush(ctx, key, common, together)
	// One cluster's value must not hold back the others.
	if IsRefusal(err) && len(together) > 1 {
		maps.Copy(alone, together)
		err = nil
	}
	for cluster, own := range alone {
		err = errors.Join(err, g.flush(ctx, key, common, edits{cluster: own}))
	}
	return errors.Join(err, g.release(ctx, key))
}

// take returns the edits that are due: those to write together, and those that have been refused before.
func (g *groups) take(key groupKey) (together, alone edits, common *Object, wait time.Duration) {
	g.mu.Lock()
	defer g.mu.Unlock()
	together, alone = edits{}, edits{}
	b := g.batches[key]
	if b == nil {
		return together, alone, nil, 0
	}
	if wait = time.Until(b.notBefore); wait <= 0 && len(b.edits) == 0 {
		delete(g.batches, key)
	}
	for cluster, own := range b.edits {
		if b.refused[cluster] == "" {
			together[cluster] = own
		} else {
			alone[cluster] = own
		}
	}
	return together, alone, b.common, wait
}

// flush writes edits, and forgets them once the cache shows them.
func (g *groups) flush(ctx context.Context, key groupKey, common *Object, taken edits) error {
	if len(taken) == 0 {
		return nil
	}
	err := g.write(ctx, key, common, taken)
	g.mu.Lock()
	defer g.mu.Unlock()
	b := g.batches[key]
	for cluster, own := range taken {
		switch {
		case err == nil:
			delete(b.refused, cluster)
			if b.edits[cluster] = b.edits[cluster][len(own):]; len(b.edits[cluster]) == 0 {
				delete(b.edits, cluster)
			}
		case IsRefusal(err) && len(taken) == 1 && b.refused[cluster] == "" && len(own) == len(b.edits[cluster]):
			b.refused[cluster] = words.Line(err.Error())
		default:
			continue
		}
		g.wake(cluster)
	}
	if err == nil {
		if b.notBefore = time.Now().Add(gather); len(b.edits) == 0 {
			b.common, b.group = nil, group{}
		}
		g.queue.AddAfter(key, gather)
	}
	return err
}

// write edits the object as it is now, and only if it stays so: other managers may have members in it.
func (g *groups) write(ctx context.Context, key groupKey, common *Object, taken edits) error {
	objects := g.objects[key.kind]
	text, err := objects.request(http.MethodGet, key.Namespace).Name(key.Name).DoRaw(ctx)
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("read %s %s: %w", key.kind, key.NamespacedName, err)
	}
	exists, live := err == nil, &liveObject{}
	if exists {
		live = parse[liveObject](text)
	}
	mend := exists && common != nil && summarizeGroup(live).Edited
	switch {
	case !exists && common == nil:
		return nil
	case live.DeletionTimestamp != nil || exists && common != nil && live.Annotations[familyAnnotation] != common.Annotations[familyAnnotation]:
		return nil // its clusters are woken, and find another
	case common == nil:
		common = &Object{TypeMeta: live.TypeMeta, Spec: live.Spec.Spec, ObjectMeta: metav1.ObjectMeta{
			Namespace: key.Namespace, Name: key.Name, Labels: ownKeys(live.Labels, v1alpha1.AddonLabel, sharedStepLabel, ShardLabel),
			Annotations: ownKeys(live.Annotations, familyAnnotation, specAnnotation),
		}}
	}
	all := membersOf(live)
	for cluster, own := range taken {
		_, joined := all[cluster]
		m := applyAll(all[cluster], own)
		// One that leaves before it has joined has nothing to wait for, and may be one that cannot be written.
		_, deployed := g.deployment(key.NamespacedName, m.FleetCluster)
		if all[cluster] = m; m.FleetCluster == "" || m.Leaving && !joined && !deployed {
			delete(all, cluster)
		}
	}
	switch object := all.with(*common); {
	case len(all) == 0 && !exists:
		return nil
	case len(all) == 0:
		err = objects.in(key.Namespace).Delete(ctx, key.Name, metav1.DeleteOptions{Preconditions: &metav1.Preconditions{ResourceVersion: &live.ResourceVersion}})
		return client.IgnoreNotFound(err)
	case !exists:
		err = objects.create(ctx, object)
	case mend:
		// An apply would leave what someone has added, and that reaches every cluster.
		err = objects.patch(ctx, key.Namespace, key.Name, types.JSONPatchType, []replacement{
			{"replace", "/metadata/resourceVersion", live.ResourceVersion}, {"replace", "/spec", object.Spec},
			{"replace", "/metadata/annotations", labels.Merge(live.Annotations, object.Annotations)},
		})
	default:
		object.ResourceVersion = live.ResourceVersion
		err = objects.patch(ctx, key.Namespace, key.Name, types.ApplyPatchType, object)
	}
	if err != nil {
		return fmt.Errorf("write %s %s: %w", key.kind, key.NamespacedName, err)
	}
	return nil
}

// replacement is an operation of a JSON patch.
type replacement struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value any    `json:"value"`
}

func ownKeys(all map[string]string, keys ...string) map[string]string {
	own := maps.Clone(all)
	maps.DeleteFunc(own, func(key, _ string) bool { return !slices.Contains(keys, key) })
	return own
}

// release deletes the BundleDeployments of parked members, which Fleet 0.12 does not, and drops members that have left.
// Until Fleet has seen that a member is parked, it could make the BundleDeployment again.
func (g *groups) release(ctx context.Context, key groupKey) error {
	source, _ := g.objects[key.kind].get(key.Namespace, key.Name)
	bundle, hasBundle := g.objects[KindBundle].get(key.Namespace, key.Name)
	var errs []error
	for cluster, m := range source.members {
		if !m.Parked || source.Deleting || g.isEdited(key, cluster) {
			continue
		}
		if bundle.Derived && bundle.targeted[m.Label] && source.Refused != "" {
			errs = append(errs, client.IgnoreNotFound(g.untarget(ctx, key, m.Label)))
		}
		// Fleet makes nothing of a Bundle that it refuses, and never says that it has seen it.
		if !m.Abandoned && hasBundle && (!bundle.seen && bundle.Refused == "" || bundle.targeted[m.Label]) {
			continue
		}
		if d, exists := g.deployment(key.NamespacedName, m.FleetCluster); exists {
			errs = append(errs, client.IgnoreNotFound(g.deleteDeployment(ctx, d, m.Abandoned)))
		} else if m.Leaving {
			g.change(key, cluster, nil, func(m member) member {
				if m.Leaving {
					return member{}
				}
				return m
			})
			g.wake(cluster)
		}
	}
	return errors.Join(errs...)
}

// untarget takes a cluster out of the Bundle of a HelmOp. Fleet does not update that while it refuses the HelmOp.
func (g *groups) untarget(ctx context.Context, key groupKey, label string) error {
	bundles := g.objects[KindBundle]
	text, err := bundles.request(http.MethodGet, key.Namespace).Name(key.Name).DoRaw(ctx)
	if err != nil {
		return err
	}
	live, targets := parse[liveObject](text), []TargetSpec{}
	for _, entry := range live.Spec.Targets {
		if others := slices.DeleteFunc(labelsOf(entry), func(other string) bool { return other == label }); len(others) > 0 {
			entry.ClusterSelector.MatchExpressions[0].Values = others
			targets = append(targets, entry)
		}
	}
	return bundles.patch(ctx, key.Namespace, key.Name, types.JSONPatchType, []replacement{
		{"replace", "/metadata/resourceVersion", live.ResourceVersion}, {"replace", "/spec/targets", targets},
	})
}

func (g *groups) isEdited(key groupKey, cluster types.NamespacedName) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.batches[key] != nil && len(g.batches[key].edits[cluster]) > 0
}

// deleteDeployment with force also takes Fleet's finalizer off, for the shard that would do so may be gone.
func (g *groups) deleteDeployment(ctx context.Context, d Deployment, force bool) (err error) {
	deployments := g.deployments.in(d.Home)
	if !d.Deleting {
		err = deployments.Delete(ctx, d.Name, metav1.DeleteOptions{})
	} else if force {
		_, err = deployments.Patch(ctx, d.Name, types.MergePatchType, []byte(noFinalizers), metav1.PatchOptions{})
	}
	return err
}

// IsRefusal reports whether a write would fail in the same way if it were repeated.
func IsRefusal(err error) bool {
	return apierrors.IsNotFound(err) || apierrors.IsInvalid(err) || apierrors.IsForbidden(err) || apierrors.IsBadRequest(err) || apierrors.IsRequestEntityTooLargeError(err)
}
