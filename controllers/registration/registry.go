package registration

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/seq"
	"github.com/fitout-dev/fitout/internal/kube/fleet"
	"github.com/fitout-dev/fitout/internal/kube/store"
	"github.com/fitout-dev/fitout/internal/kube/workload"
)

// syncTimeout is how long a caller waits for the first lists.
const syncTimeout = 30 * time.Second

// Registry tells other controllers where each cluster is in Fleet.
type Registry struct {
	options Options
	fleet   *fleet.Clusters
	cache   client.Reader

	mutex     sync.RWMutex
	notes     map[types.NamespacedName]note
	listeners []func(types.NamespacedName)
}

// note is what the controller remembers about a cluster. Losing it costs one read of a Secret.
type note struct {
	uid types.UID
	// kubeconfigVersion is the Secret that was last checked, and refusal what was wrong with it.
	kubeconfigVersion string
	refusal           obstacle
	// failure is the error of the last pass.
	failure obstacle
	// nudgedAt is zero unless Fleet has been asked for a namespace that is still missing.
	nudgedAt time.Time
}

// Lookup returns a cluster's registration from the caches, once they are full.
func (r *Registry) Lookup(ctx context.Context, c *clusterv1.Cluster) (fleet.Registration, error) {
	f, err := r.observe(ctx, c)
	if err != nil {
		return fleet.Registration{}, err
	}
	last := r.noteOf(c)
	return answer(f, locate(r.options.Mode, f), cmp.Or(last.refusal, last.failure)), nil
}

// OnChange calls back when Lookup's answer for a cluster may have changed, other than by a change to the Cluster itself.
// The cluster may not exist. The callback must not block.
func (r *Registry) OnChange(callback func(cluster types.NamespacedName)) error {
	r.mutex.Lock()
	r.listeners = append(r.listeners, callback)
	r.mutex.Unlock()
	return r.fleet.OnChange(func(key types.NamespacedName, _ bool) {
		if r.inScope(key) {
			callback(key)
		}
	})
}

func (r *Registry) inScope(key types.NamespacedName) bool {
	return key.Namespace != "" && (len(r.options.Namespaces) == 0 || slices.Contains(r.options.Namespaces, key.Namespace))
}

func (r *Registry) notify(key types.NamespacedName) {
	r.mutex.RLock()
	listeners := r.listeners
	r.mutex.RUnlock()
	for _, listener := range listeners {
		listener(key)
	}
}

func (r *Registry) noteOf(c *clusterv1.Cluster) note {
	r.mutex.RLock()
	defer r.mutex.RUnlock()
	if n := r.notes[client.ObjectKeyFromObject(c)]; n.uid == c.UID {
		return n
	}
	return note{uid: c.UID}
}

// remember stores a note. The zero one forgets the cluster.
func (r *Registry) remember(key types.NamespacedName, n note) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.notes[key] = n; n.uid == "" {
		delete(r.notes, key)
	}
}

func (r *Registry) waitForCache(ctx context.Context) error {
	limited, cancel := context.WithTimeout(ctx, syncTimeout)
	defer cancel()
	switch {
	case r.fleet.WaitForCache(limited) == nil:
		return nil
	case ctx.Err() != nil:
		return fmt.Errorf("wait for the list of Fleet Clusters: %w", ctx.Err())
	}
	return errors.New("Fleet Clusters have not been listed yet; check that fitout may list and watch fleet.cattle.io, clusters.management.cattle.io and fleetaddonconfigs.addons.cluster.x-k8s.io")
}

func kubeconfigKey(c *clusterv1.Cluster) types.NamespacedName {
	return types.NamespacedName{Namespace: c.Namespace, Name: workload.KubeconfigSecret(c.Name)}
}

func (r *Registry) observe(ctx context.Context, c *clusterv1.Cluster) (facts, error) {
	if err := r.waitForCache(ctx); err != nil {
		return facts{}, err
	}
	key := client.ObjectKeyFromObject(c)
	f := facts{cluster: c, installed: r.fleet.Installed(), beside: r.fleet.Beside(key)}
	imports := r.fleet.Imports(key)
	f.imported = currentImport(seq.Filter(imports, func(i fleet.Import) bool { return !i.Provisioned }))
	if f.made = currentImport(seq.Filter(imports, func(i fleet.Import) bool { return i.Provisioned })); f.made != nil {
		f.madeInWorkspace = r.fleet.Get(f.made.Workspace, c.Name)
	}
	if f.imported != nil {
		f.inWorkspace = r.fleet.Get(f.imported.Workspace, f.imported.Name)
	}
	secret, namespace := store.Metadata("Secret"), store.Metadata("Namespace")
	excluded, err := r.exclusion(ctx, c)
	err = errors.Join(err,
		client.IgnoreNotFound(r.cache.Get(ctx, kubeconfigKey(c), secret)),
		client.IgnoreNotFound(r.cache.Get(ctx, types.NamespacedName{Name: c.Namespace}, namespace)))
	if err != nil {
		return facts{}, fmt.Errorf("look up the registration of Cluster %s: %w", key, err)
	}
	f.excluded, f.kubeconfigVersion, f.namespaceLabels = excluded, secret.ResourceVersion, namespace.Labels
	return f, nil
}

func (r *Registry) exclusion(ctx context.Context, c *clusterv1.Cluster) (string, error) {
	if c.Labels[RegisterLabel] == "false" {
		return fmt.Sprintf("the Cluster has the label %s=false; remove it to have the cluster registered", RegisterLabel), nil
	}
	if !r.options.OnlyWithAddons {
		return "", nil
	}
	if err := r.cache.Get(ctx, client.ObjectKeyFromObject(c), &v1alpha1.ClusterAddons{}, client.UnsafeDisableDeepCopy); err != nil {
		return "fitout runs with --register-only-with-addons; select the cluster in an AddonSet", client.IgnoreNotFound(err)
	}
	return "", nil
}
