package fleet

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	fleetapi "github.com/rancher/fleet/pkg/apis/fleet.cattle.io/v1alpha1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/rest"

	"github.com/fitout-dev/fitout/api/v1alpha1"
)

// FieldManager is fitout's name in managedFields.
const FieldManager = "fitout"

// Client reads fitout's Fleet objects from a cache of summaries, and writes them.
type Client struct {
	*connection
	written     map[Kind]*watched[Written]
	deployments *watched[Deployment]
	groups      *groups
	sources     *watched[sourceState]
	leases      coordinationclient.LeaseInterface
	helmApps    helmAppProbe
}

// NewClient returns a Client. Its cache fills once Start runs.
func NewClient(config *rest.Config) (*Client, error) {
	api, err := connect(config)
	if err != nil {
		return nil, err
	}
	coordination, err := coordinationclient.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	const ours = v1alpha1.ClusterNamespaceLabel
	c := &Client{connection: api, leases: coordination.Leases(metav1.NamespaceAll), written: map[Kind]*watched[Written]{}}
	for _, kind := range []Kind{KindBundle, KindHelmOp, KindHelmApp} {
		c.written[kind] = newWatched(api, kind.resource(), ours, summarizeWritten, func(w Written) []string { return []string{w.Cluster.String()} })
	}
	c.deployments = newWatched(api, GroupVersion.WithResource(fleetapi.BundleDeploymentResourceNamePlural), ours, summarizeDeployment,
		func(d Deployment) []string { return []string{d.Namespace + "/" + d.Name} })
	c.groups, c.sources = newGroups(api), watchSources(api)
	return c, nil
}

// isNews is false for a new BundleDeployment until the agent has reported on it.
func isNews(before, after *Deployment) bool {
	return before != nil || after.Applied || after.Failure != ""
}

// Follow calls back with the CAPI Cluster whose Fleet objects changed in a way that fitout reads.
// Until the context ends it also writes the shared objects, so it is for the leader alone.
func (c *Client) Follow(ctx context.Context, callback func(cluster types.NamespacedName)) error {
	errs := []error{c.groups.follow(callback), c.deployments.onChange(func(before, after *Deployment) {
		if isNews(before, after) {
			onDifference(before, after, func(d Deployment) { callback(d.Cluster) })
		}
	})}
	for _, kind := range c.written {
		errs = append(errs, kind.onChange(func(before, after *Written) {
			if before != nil && after != nil {
				same := *before
				same.Generation = after.Generation // Fleet raises it when it adds its finalizer
				before = &same
			}
			onDifference(before, after, func(w Written) { callback(w.Cluster) })
		}))
	}
	go func() {
		if c.WaitForCache(ctx) == nil {
			c.groups.run(ctx)
		}
	}()
	return errors.Join(errs...)
}

func onSummaryChange[T comparable](w *watched[T], callback func(T)) error {
	return w.onChange(func(before, after *T) { onDifference(before, after, callback) })
}

func onDifference[T comparable](before, after *T, callback func(T)) {
	if before != nil && (after == nil || *before != *after) {
		callback(*before)
	}
	if after != nil && (before == nil || *before != *after) {
		callback(*after)
	}
}

// Serves reports whether the kind's CRD is installed.
func (c *Client) Serves(kind Kind) bool { return c.written[kind].served.Load() }

// Objects lists a cluster's Fleet objects. A Bundle that Fleet derived is listed only if it has outlived its source.
func (c *Client) Objects(cluster types.NamespacedName) []Written {
	var all []Written
	for _, kind := range []Kind{KindHelmOp, KindHelmApp, KindBundle} {
		for _, object := range c.written[kind].find(cluster.String()) {
			if !object.Derived || !slices.ContainsFunc(all, func(w Written) bool { return w.Namespace == object.Namespace && w.Name == object.Name }) {
				all = append(all, object)
			}
		}
	}
	all = append(all, c.groups.of(cluster)...)
	slices.SortStableFunc(all, func(a, b Written) int { return strings.Compare(a.Name, b.Name) })
	return all
}

// Deployment returns the agent's report on an object, once Fleet has passed on the object's current target.
func (c *Client) Deployment(object Written) (Deployment, bool) {
	if object.Shared {
		d, found := c.groups.deployment(object.groupKey().NamespacedName, object.FleetCluster)
		if !found || d.Deleting || d.Serial != object.Serial || object.Parked || object.Unwritten {
			return Deployment{}, false
		}
		return d, true
	}
	found := c.deployments.find(object.Namespace + "/" + object.Name)
	if len(found) != 1 || found[0].Deleting || found[0].Target != object.Target {
		return Deployment{}, false
	}
	return found[0], true
}

const noFinalizers = `{"metadata":{"finalizers":null}}`

// hasBundle is false while Fleet has yet to derive a Bundle from a chart's object, or has lost it.
func (c *Client) hasBundle(object Written) bool {
	_, own := c.written[KindBundle].get(object.Namespace, object.Name)
	_, shared := c.groups.objects[KindBundle].get(object.Namespace, object.Name)
	return own || shared || object.Unwritten
}

func nudgePatch(now time.Time) []byte {
	return fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%q}}}`, v1alpha1.Prefix+"nudged", now.UTC().Format(time.RFC3339))
}

// Apply writes fitout's fields and no others.
func (c *Client) Apply(ctx context.Context, object *Object) error {
	return c.patch(ctx, Written{Kind: Kind(object.Kind), Namespace: object.Namespace, Name: object.Name}, types.ApplyPatchType, object)
}

func (c *Client) patch(ctx context.Context, object Written, patchType types.PatchType, patch any) error {
	write := c.written[object.Kind].patch
	if object.Shared {
		write = c.groups.objects[object.Kind].patch
	}
	if err := write(ctx, object.Namespace, object.Name, patchType, patch); err != nil {
		return fmt.Errorf("write %s %s/%s: %w", object.Kind, object.Namespace, object.Name, err)
	}
	return nil
}

// Delete removes an object, or a cluster from a shared one. With keepResources applied, the cluster keeps what it delivered.
func (c *Client) Delete(ctx context.Context, object Written) error {
	if object.Shared && !object.Derived {
		if !object.Deleting {
			c.groups.change(object.groupKey(), object.Cluster, nil, leave(object, false))
		}
		return nil
	}
	resource := c.written[object.Kind].in(object.Namespace)
	var err error
	switch {
	case !object.Deleting:
		err = resource.Delete(ctx, object.Name, metav1.DeleteOptions{})
	case object.Kind == KindHelmApp && c.HelmKind(ctx, "") != KindHelmApp:
		// Its controller has been switched off, and nobody else would release it.
		_, err = resource.Patch(ctx, object.Name, types.MergePatchType, []byte(noFinalizers), metav1.PatchOptions{})
	}
	if err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("delete %s %s/%s: %w", object.Kind, object.Namespace, object.Name, err)
	}
	return nil
}
