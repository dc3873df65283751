package clusteraddons

import (
	"context"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/deliver"
)

// setHook notes a refusal in the Snapshot, so that it shows in the status and holds up no add-on.
func (p *pass) setHook(ctx context.Context, hook *deliver.SetHook) (refused bool, err error) {
	if hook == nil {
		return false, nil
	}
	err = p.Clusters.Annotate(ctx, p.snapshot.Cluster, v1alpha1.UpgradeHookAnnotation, strings.Join(hook.Addons, ","))
	if err == nil || apierrors.IsConflict(err) {
		return false, err
	}
	ctrl.LoggerFrom(ctx).Error(err, "Cannot write the upgrade hook")
	p.snapshot.HookRefused = err
	return true, nil
}

// announceHook records an event when the control plane is held, and when it should have been.
func (p *pass) announceHook(before v1alpha1.ClusterAddonsStatus) {
	was := meta.FindStatusCondition(before.Conditions, v1alpha1.ConditionControlPlaneHeld)
	now := meta.FindStatusCondition(p.stored.Status.Conditions, v1alpha1.ConditionControlPlaneHeld)
	if now == nil || was != nil && was.Reason == now.Reason {
		return
	}
	switch now.Reason {
	case v1alpha1.ReasonWaitingForAddons:
		p.Events.Eventf(p.stored, nil, corev1.EventTypeNormal, now.Reason, "Hold", "%s", now.Message)
	case v1alpha1.ReasonHookIgnored, v1alpha1.ReasonHookMissed, v1alpha1.ReasonWriteFailed:
		p.Events.Eventf(p.stored, nil, corev1.EventTypeWarning, now.Reason, "Hold", "%s", now.Message)
	}
}
