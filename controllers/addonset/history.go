package addonset

import (
	"context"
	"errors"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/kube/store"
)

// History deletes the revisions that no set and no cluster names.
type History struct {
	Client client.Client
	Store  *store.Store
	// Grace is how long a revision stays after it was last named. A move or a restore brings revisions before their users.
	Grace time.Duration

	unusedSince map[types.NamespacedName]time.Time
}

// Start sweeps until the context ends.
func (h *History) Start(ctx context.Context) error {
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		if err := h.sweep(ctx, time.Now()); err != nil && ctx.Err() == nil {
			ctrl.LoggerFrom(ctx).Error(err, "Cannot prune old revisions")
		}
	}, max(h.Grace/4, time.Second))
	return nil
}

func (h *History) sweep(ctx context.Context, now time.Time) error {
	stored, err := h.Store.Stored(ctx)
	if err != nil {
		return err
	}
	named, err := h.named(ctx)
	if err != nil {
		return err
	}
	var errs []error
	unused := map[types.NamespacedName]time.Time{}
	for i := range stored {
		secret := &stored[i]
		revision := types.NamespacedName{Namespace: secret.Namespace, Name: secret.Labels[v1alpha1.RevisionLabel]}
		// Fleet copies labels, so the name must fit too.
		if named.Has(revision) || !strings.HasPrefix(secret.Name, "fitout-revision-"+revision.Name+".") {
			continue
		}
		if unused[revision] = h.unusedSince[revision]; unused[revision].IsZero() {
			unused[revision] = now
		} else if now.Sub(unused[revision]) >= h.Grace {
			errs = append(errs, client.IgnoreNotFound(h.Client.Delete(ctx, &corev1.Secret{ObjectMeta: secret.ObjectMeta})))
		}
	}
	h.unusedSince = unused
	return errors.Join(errs...)
}

func (h *History) named(ctx context.Context) (sets.Set[types.NamespacedName], error) {
	var addonSets v1alpha1.AddonSetList
	var records v1alpha1.ClusterAddonsList
	if err := errors.Join(h.Client.List(ctx, &addonSets, client.UnsafeDisableDeepCopy), h.Client.List(ctx, &records, client.UnsafeDisableDeepCopy)); err != nil {
		return nil, err
	}
	named := sets.New[types.NamespacedName]()
	add := func(namespace, name string) { named.Insert(types.NamespacedName{Namespace: namespace, Name: name}) }
	for _, set := range addonSets.Items {
		for _, e := range set.Status.Addons {
			add(set.Namespace, e.Revision)
			add(set.Namespace, e.LastGoodRevision)
		}
	}
	for _, record := range records.Items {
		for _, assignment := range record.Spec.Addons {
			add(assignment.RevisionNamespace, assignment.Revision)
			add(record.Namespace, assignment.Sources)
			if previous := assignment.Previous; previous != nil {
				add(previous.RevisionNamespace, previous.Revision)
				add(record.Namespace, previous.Sources)
			}
		}
		for _, status := range record.Status.Addons {
			if status.Queued != nil && status.Queued.Target != nil {
				add(record.Namespace, status.Queued.Target.Sources)
			}
		}
	}
	return named, nil
}
