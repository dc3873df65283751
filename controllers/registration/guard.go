package registration

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	metav1ac "k8s.io/client-go/applyconfigurations/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/cluster"
	"github.com/fitout-dev/fitout/internal/core/digest"
	"github.com/fitout-dev/fitout/internal/kube/fleet"
)

const (
	guardLabel  = v1alpha1.Prefix + "move-guard"
	identityKey = "identity"
	// agentKey ends in the identity, so that a new Cluster which takes up an old guard inherits nothing.
	agentKey = "agent-"
	// blockMoveAnnotation makes clusterctl wait, after it has paused the Clusters, until the annotation is gone.
	blockMoveAnnotation = "clusterctl.cluster.x-k8s.io/block-move"
)

// guard is a ConfigMap that a Cluster owns, so that clusterctl move takes it along. It holds the move back until
// the Fleet Cluster is orphaned, and tells a Cluster that has come back from a new one of its name.
// Annotating the Cluster instead would need the right to change Clusters, and share one key with other controllers.
type guard struct {
	identity string
	blocking bool
	// owned says that this very Cluster owns it. A restore from a backup leaves it ownerless.
	owned, ownerless bool
	// agent is what the Fleet Cluster had when a move could last begin, if any.
	agent *cluster.Agent
}

func guardKey(c *clusterv1.Cluster) types.NamespacedName {
	return types.NamespacedName{Namespace: c.Namespace, Name: digest.Fit(c.Name+"-fitout-move-guard", validation.DNS1123SubdomainMaxLength)}
}

// readGuard returns nil if the Cluster has none.
func readGuard(ctx context.Context, from client.Reader, c *clusterv1.Cluster) (*guard, error) {
	var object corev1.ConfigMap
	if err := from.Get(ctx, guardKey(c), &object); client.IgnoreNotFound(err) != nil {
		return nil, fmt.Errorf("read ConfigMap %s: %w", guardKey(c), err)
	}
	if _, labelled := object.Labels[guardLabel]; !labelled {
		return nil, nil
	}
	_, blocking := object.Annotations[blockMoveAnnotation]
	g := &guard{
		identity: object.Data[identityKey], blocking: blocking, ownerless: len(object.OwnerReferences) == 0,
		owned: slices.ContainsFunc(object.OwnerReferences, func(owner metav1.OwnerReference) bool { return owner.UID == c.UID }),
	}
	if json.Unmarshal([]byte(object.Data[agentKey+g.identity]), &g.agent) != nil {
		g.agent = nil
	}
	return g, nil
}

// raiseGuard must come before the Cluster owns its Fleet Cluster.
func (r *reconciler) raiseGuard(ctx context.Context, c *clusterv1.Cluster, current *guard, identity string) error {
	if current != nil && current.identity == identity && current.blocking && current.owned {
		return nil
	}
	key := guardKey(c)
	object := corev1ac.ConfigMap(key.Name, key.Namespace).
		WithLabels(map[string]string{guardLabel: "true"}).
		WithAnnotations(map[string]string{blockMoveAnnotation: "until fitout has orphaned the Fleet Cluster"}).
		WithOwnerReferences(metav1ac.OwnerReference().WithAPIVersion(r.clusters.APIVersion()).WithKind(clusterv1.ClusterKind).WithName(c.Name).WithUID(c.UID)).
		WithData(map[string]string{identityKey: identity})
	if err := r.writer.Apply(ctx, object, client.FieldOwner(fleet.FieldManager), client.ForceOwnership); err != nil {
		return fmt.Errorf("write ConfigMap %s: %w", key, err)
	}
	return nil
}

// lowerGuard lets a move go on, and take the agent's settings along. The ConfigMap stays, because clusterctl fails on an object that vanishes.
func (r *reconciler) lowerGuard(ctx context.Context, c *clusterv1.Cluster, identity string, own *fleet.Cluster) error {
	key := guardKey(c)
	object := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}}
	change := map[string]any{"metadata": map[string]any{"annotations": map[string]any{blockMoveAnnotation: nil}}}
	if own != nil && !isFormer(c, own, identity) {
		agent, _ := json.Marshal(own.RunningAgent) // plain fields always encode
		change["data"] = map[string]string{agentKey + identity: string(agent)}
	}
	body, _ := json.Marshal(change)
	patch := client.RawPatch(types.MergePatchType, body)
	if err := r.writer.Patch(ctx, object, patch, client.FieldOwner(fleet.FieldManager)); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("write ConfigMap %s: %w", key, err)
	}
	return nil
}
