package registration

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/internal/core/words"
	"github.com/fitout-dev/fitout/internal/kube/capi"
	"github.com/fitout-dev/fitout/internal/kube/fleet"
	"github.com/fitout-dev/fitout/internal/kube/store"
	"github.com/fitout-dev/fitout/internal/kube/workload"
)

// retryStale gives a cache time to catch up, and nudgeEvery gives Fleet time to act.
const retryStale, nudgeEvery = 200 * time.Millisecond, 30 * time.Second

type reconciler struct {
	*Registry
	clusters     *capi.Source
	guards, live client.Reader
	writer       client.Writer
}

// Reconcile registers one cluster. The garbage collector removes what a deleted one had.
func (r *reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	key := request.NamespacedName
	if !r.inScope(key) {
		return ctrl.Result{}, nil
	}
	c, err := r.clusters.Cluster(ctx, key)
	if apierrors.IsNotFound(err) || err == nil && r.options.Handles != nil && !r.options.Handles(c) {
		r.remember(key, note{})
		return ctrl.Result{}, nil
	} else if err != nil {
		return ctrl.Result{}, err
	}
	f, err := r.observe(ctx, c)
	if err != nil {
		return ctrl.Result{}, err
	}
	p, before := locate(r.options.Mode, f), r.noteOf(c)
	after := before
	err = r.sync(ctx, f, p, &after)
	if after.failure = (obstacle{}); err != nil && !errors.Is(err, fleet.ErrStale) {
		after.failure = obstacle{message: words.Line(err.Error()), stuck: apierrors.IsForbidden(err) || apierrors.IsInvalid(err)}
	}
	r.remember(key, after)
	// A registered cluster's answer comes from Fleet's objects, whose changes are passed on as they arrive.
	if after.refusal != before.refusal || after.failure != before.failure || !answer(f, p, obstacle{}).Registered {
		r.notify(key)
	}
	if errors.Is(err, fleet.ErrStale) {
		return ctrl.Result{RequeueAfter: retryStale}, nil
	}
	if err == nil && !after.nudgedAt.IsZero() {
		return ctrl.Result{RequeueAfter: nudgeEvery}, nil
	}
	return ctrl.Result{}, err
}

func (r *reconciler) sync(ctx context.Context, f facts, p place, n *note) error {
	var err error
	switch {
	case mayBeMoving(f.cluster):
		err = r.allowMove(ctx, f.cluster, p.own)
	case p.own != nil || p.mode == ModeStandalone && p.obstacle.message == "":
		err = r.syncOwn(ctx, f, p.own, n)
	}
	return errors.Join(err, r.syncForeign(ctx, f, p), r.restoreHome(ctx, f, p.found, n))
}

// restoreHome has Fleet make the cluster's namespace again. Fleet's clean-up deletes that if it has yet to hear of a new
// Fleet Cluster, or has just heard that one of that name is gone. Fleet does not notice, and then delivers nothing.
func (r *reconciler) restoreHome(ctx context.Context, f facts, found *fleet.Cluster, n *note) error {
	last := n.nudgedAt
	if n.nudgedAt = (time.Time{}); found == nil || found.Home == "" || found.Deleting || f.handsOff().message != "" {
		return nil
	}
	for _, reader := range []client.Reader{r.cache, r.live} { // the cache may have yet to see a new one
		if err := reader.Get(ctx, client.ObjectKey{Name: found.Home}, store.Metadata("Namespace")); !apierrors.IsNotFound(err) {
			return err
		}
	}
	if n.nudgedAt = last; time.Since(last) < nudgeEvery {
		return nil
	}
	n.nudgedAt = time.Now()
	return client.IgnoreNotFound(r.fleet.Nudge(ctx, *found, n.nudgedAt))
}

// syncForeign adds fitout's fields to a Fleet Cluster that another made.
func (r *reconciler) syncForeign(ctx context.Context, f facts, p place) error {
	switch {
	case p.mode == ModeStandalone || p.found == nil || p.found.Deleting:
		return nil
	case f.handsOff().message == "":
		intent := r.intent(ctx, f.cluster, p.target)
		if p.mode == ModeRancher {
			intent.ID = ""
		}
		var err error
		if p.found == f.rancherCluster() {
			if err = r.fleet.DropLabels(ctx, *p.found, intent); err != nil {
				intent.Values[fleet.ValuesCluster] = nil // the next pass needs the old labels
			}
		}
		return errors.Join(err, r.fleet.Apply(ctx, p.found, intent))
	case hasForgedID(p):
		// A forged ID is corrected even for a cluster that is paused or has opted out of registration.
		return r.fleet.CorrectID(ctx, *p.found, p.target.LabelValue)
	}
	return nil
}

func (r *reconciler) intent(ctx context.Context, c *clusterv1.Cluster, target fleet.Target) fleet.ClusterIntent {
	intent := fleet.ClusterIntent{Namespace: target.Namespace, Name: target.Name, ID: target.LabelValue}
	if r.options.NoClusterData {
		return intent
	}
	return withClusterData(intent, r.clusters.Describe(ctx, c), r.options.MapClassNamespaces)
}

// checkKubeconfig brings the note up to date. It reads each version of the Secret once.
func (r *reconciler) checkKubeconfig(ctx context.Context, f facts, n *note) error {
	if f.kubeconfigVersion == n.kubeconfigVersion {
		return nil
	}
	key := kubeconfigKey(f.cluster)
	var secret corev1.Secret
	if err := r.live.Get(ctx, key, &secret); apierrors.IsNotFound(err) {
		return fleet.ErrStale
	} else if err != nil {
		return fmt.Errorf("read Secret %s: %w", key, err)
	}
	n.kubeconfigVersion, n.refusal = secret.ResourceVersion, obstacle{}
	if err := workload.CheckKubeconfig(secret.Data[workload.KubeconfigKey]); err != nil {
		n.refusal = stuck("Fleet is not given key %q of Secret %s: %s", workload.KubeconfigKey, key, words.Line(err.Error()))
	}
	return nil
}
