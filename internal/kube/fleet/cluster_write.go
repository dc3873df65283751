package fleet

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fitout-dev/fitout/api/v1alpha1"
)

// ErrStale says that an object is no longer as it was read. Read it again and decide again.
var ErrStale = errors.New("it has changed since it was read")

// live reads a Fleet Cluster from the API server. One that is absent is empty.
func (c *Clusters) live(ctx context.Context, namespace, name string) (*liveCluster, error) {
	result := c.clusters.request(http.MethodGet, namespace).Name(name).Do(ctx)
	if apierrors.IsNotFound(result.Error()) {
		return &liveCluster{}, nil
	}
	text, _ := result.Raw() // its error is less exact than result.Error()
	return parse[liveCluster](text), clusterError("read", namespace, name, result.Error())
}

func clusterError(verb, namespace, name string, err error) error {
	if apierrors.IsConflict(err) {
		err = ErrStale
	}
	if err != nil {
		return fmt.Errorf("%s Fleet Cluster %s/%s: %w", verb, namespace, name, err)
	}
	return nil
}

// Apply writes the fields of an intent that no other manager owns. current is the Fleet Cluster that the intent
// is meant for, or nil to create one.
func (c *Clusters) Apply(ctx context.Context, current *Cluster, intent ClusterIntent) error {
	if current != nil && current.Satisfies(intent) {
		return nil
	}
	live, err := c.live(ctx, intent.Namespace, intent.Name)
	if err != nil {
		return err
	}
	if current == nil && live.GetUID() != "" || current != nil && live.GetUID() != current.UID {
		return ErrStale
	}
	if current != nil && summarizeCluster(live).Satisfies(intent) {
		return nil
	}
	body, err := intent.configuration(live)
	if err == nil {
		err = c.clusters.patch(ctx, intent.Namespace, intent.Name, types.ApplyPatchType, body.Object)
	}
	return clusterError("write", intent.Namespace, intent.Name, err)
}

// edit reads a Fleet Cluster and sends the merge patch that change returns for it. A nil patch writes nothing.
func (c *Clusters) edit(ctx context.Context, namespace, name string, change func(live *liveCluster) map[string]any) error {
	live, err := c.live(ctx, namespace, name)
	if err != nil || live.GetUID() == "" {
		return err
	}
	patch := unstructured.Unstructured{Object: change(live)}
	if patch.Object == nil {
		return nil
	}
	patch.SetResourceVersion(live.GetResourceVersion())
	return clusterError("write", namespace, name, c.clusters.patch(ctx, namespace, name, types.MergePatchType, patch.Object))
}

func ownersPatch(owners []metav1.OwnerReference) map[string]any {
	return map[string]any{"metadata": map[string]any{"ownerReferences": owners}}
}

// Orphan makes the Fleet Cluster that fitout created under this name outlive its CAPI Cluster.
// It reads from the API server, not the cache, so once it has returned, deleting that Cluster is safe.
func (c *Clusters) Orphan(ctx context.Context, namespace, name string, owner types.UID) error {
	return c.edit(ctx, namespace, name, func(live *liveCluster) map[string]any {
		if now := summarizeCluster(live); now.Origin.UID == "" || !now.OwnedBy(owner) {
			return nil
		}
		return ownersPatch(slices.DeleteFunc(live.GetOwnerReferences(), func(ref metav1.OwnerReference) bool { return ref.UID == owner }))
	})
}

// Own undoes Orphan. If the Cluster has been on another management cluster, its agent reports there,
// so Fleet is told to install the agent again.
func (c *Clusters) Own(ctx context.Context, current Cluster, owner metav1.OwnerReference) error {
	return c.edit(ctx, current.Namespace, current.Name, func(live *liveCluster) map[string]any {
		now := summarizeCluster(live)
		if now.UID != current.UID || now.OwnedBy(owner.UID) {
			return nil
		}
		patch := ownersPatch(append(slices.DeleteFunc(live.GetOwnerReferences(), isCAPICluster), owner))
		if now.Origin.UID != owner.UID {
			generation, _ := live.Spec["redeployAgentGeneration"].(int64)
			patch["spec"] = map[string]any{"redeployAgentGeneration": generation + 1}
		}
		return patch
	})
}

// CorrectID overwrites v1alpha1.ClusterLabel and nothing else.
func (c *Clusters) CorrectID(ctx context.Context, current Cluster, id string) error {
	return c.edit(ctx, current.Namespace, current.Name, func(live *liveCluster) map[string]any {
		if live.GetUID() != current.UID || live.GetLabels()[v1alpha1.ClusterLabel] == id {
			return nil
		}
		return map[string]any{"metadata": map[string]any{"labels": map[string]any{v1alpha1.ClusterLabel: id}}}
	})
}

// Nudge changes an annotation, which has Fleet go over the Fleet Cluster again.
func (c *Clusters) Nudge(ctx context.Context, current Cluster, now time.Time) error {
	// It has a field manager of its own, or Apply would see the annotation as unwanted and remove it.
	options := metav1.PatchOptions{FieldManager: FieldManager + "-nudge"}
	_, err := c.clusters.in(current.Namespace).Patch(ctx, current.Name, types.MergePatchType, nudgePatch(now), options)
	return clusterError("write", current.Namespace, current.Name, err)
}

// Delete removes a Fleet Cluster, and with it every BundleDeployment for that cluster.
func (c *Clusters) Delete(ctx context.Context, current Cluster) error {
	err := c.clusters.in(current.Namespace).Delete(ctx, current.Name, metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &current.UID}})
	if apierrors.IsNotFound(err) {
		return nil
	}
	return clusterError("delete", current.Namespace, current.Name, err)
}
