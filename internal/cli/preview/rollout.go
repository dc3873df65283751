package preview

import (
	"context"
	"fmt"
	"maps"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/cluster"
	"github.com/fitout-dev/fitout/internal/core/plan"
	"github.com/fitout-dev/fitout/internal/core/revision"
	"github.com/fitout-dev/fitout/internal/core/rollout"
	"github.com/fitout-dev/fitout/internal/kube/capi"
	"github.com/fitout-dev/fitout/internal/kube/store"
)

// Rollout is one add-on of a live set, on one of its clusters.
type Rollout struct {
	Set             *v1alpha1.AddonSet
	Cluster         *clusterv1.Cluster
	Assignment      *v1alpha1.Assignment
	NamespaceLabels map[string]map[string]string
}

// Worlds returns the cluster with the add-on's last good revision, and with its present one.
func (r Rollout) Worlds(ctx context.Context, c client.Client) (from, to *World, err error) {
	stored, addon := store.New(c, c), r.Assignment.Name
	set, err := stored.Published(ctx, r.Set)
	if apierrors.IsForbidden(err) {
		return nil, nil, fmt.Errorf("revisions are Secrets, so this needs the right to get Secrets in namespace %s", r.Set.Namespace)
	}
	if err != nil {
		return nil, nil, err
	}
	entry := set.Entries[addon]
	if entry.Revision == nil || entry.LastGood == nil {
		return nil, nil, fmt.Errorf(`a revision of %s is not stored; compare your files with "fitout diff --live"`, addon)
	}
	view := cluster.Describe(r.Cluster, capi.NewReader(ctx, c))
	// The version that ran before decides which one each revision gives the cluster.
	before := v1alpha1.Assignment{Name: addon, Set: r.Assignment.Set, Target: rollout.LastGood(r.Assignment), Installed: true}
	at := func(rev *revision.Revision) *World {
		set.Entries = maps.Clone(set.Entries)
		set.Entries[addon] = plan.Resolved{Revision: rev}
		return &World{
			Clusters: []*clusterv1.Cluster{r.Cluster}, Sets: []plan.Set{set}, NamespaceLabels: r.NamespaceLabels, Own: stored.Own,
			Describe: func(*clusterv1.Cluster) cluster.View { return view },
			Records:  map[types.NamespacedName]v1alpha1.ClusterAddonsSpec{Key(r.Cluster): {Addons: []v1alpha1.Assignment{before}}},
			Stored: func(target v1alpha1.Target) *revision.Revision {
				found, _ := stored.Load(ctx, target.RevisionNamespace, target.Revision) // the comparison reports one that is lost
				return found
			},
		}
	}
	return at(entry.LastGood), at(entry.Revision), nil
}
