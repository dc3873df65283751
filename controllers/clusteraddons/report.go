package clusteraddons

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/deliver"
	"github.com/fitout-dev/fitout/internal/core/plan"
	"github.com/fitout-dev/fitout/internal/core/words"
)

// report stores a status, if it is news.
func (p *pass) report(ctx context.Context, status v1alpha1.ClusterAddonsStatus) error {
	before := p.stored.Status
	for i := range status.Conditions {
		status.Conditions[i].ObservedGeneration = p.stored.Generation
	}
	if equality.Semantic.DeepEqual(before, status) {
		return nil
	}
	if err := p.putStatus(ctx, status); err != nil {
		return fmt.Errorf("write the status of ClusterAddons %s: %w", p.key, err)
	}
	p.announce(p.stored, before)
	p.announceHook(before)
	return p.awaitStored(ctx)
}

// reportFailure keeps the status from saying Ready about a cluster that is no longer followed.
func (p *pass) reportFailure(ctx context.Context, cause error) error {
	failure := plan.Problemf(v1alpha1.ReasonReconcileFailed, "the manager cannot follow this cluster: %v", cause).Then("see its log, and check its rights")
	var known stopped
	if errors.As(cause, &known) {
		failure = known.Problem
	}
	if p.stored == nil && failure.Reason != v1alpha1.ReasonProgressing && (len(p.snapshot.Sets) > 0 || known.Problem != nil) {
		if err := p.save(ctx, v1alpha1.ClusterAddonsSpec{}); err != nil {
			return err
		}
	}
	if p.stored == nil {
		return nil
	}
	decision := deliver.Decide(deliver.Snapshot{Now: time.Now(), Failure: failure, Record: p.stored.Spec, Status: p.stored.Status, Timers: p.memory.timers})
	p.memory.timers, p.recheckIn = decision.Timers, decision.RecheckIn
	if decision.RecheckIn > 0 {
		return nil // it may yet pass
	}
	return p.report(ctx, decision.Status)
}

// announce records an event when an add-on comes to need a person, when it no longer does, and when it is first ready.
func (p *pass) announce(record *v1alpha1.ClusterAddons, before v1alpha1.ClusterAddonsStatus) {
	for _, now := range record.Status.Addons {
		var was v1alpha1.AddonStatus
		if found := before.Addon(now.Name); found != nil {
			was = *found
		}
		if was.State == now.State && was.Reason == now.Reason {
			continue
		}
		assignment := record.Spec.Addon(now.Name)
		// Without this, the events of two add-ons in one write would be merged into the first.
		addon := &corev1.ObjectReference{APIVersion: v1alpha1.GroupVersion.String(), Kind: "Addon", Name: now.Name}
		switch {
		case troubled(now.State):
			p.Events.Eventf(record, addon, corev1.EventTypeWarning, now.Reason, "Deliver", "%s", words.Line(now.Name+": "+now.Message))
		case now.State == v1alpha1.StateReady && (troubled(was.State) || assignment.Previous == nil):
			p.Events.Eventf(record, addon, corev1.EventTypeNormal, now.Reason, "Deliver", "%s is ready", now.Name)
		case was.State != now.State && (now.State == v1alpha1.StateKept || now.State == v1alpha1.StateRemoving):
			p.Events.Eventf(record, addon, corev1.EventTypeNormal, string(now.State), "Remove", "%s", words.Line(now.Name+": "+now.Message))
		}
	}
}

func troubled(state v1alpha1.State) bool {
	return state == v1alpha1.StateFailed || state == v1alpha1.StateBlocked || state == v1alpha1.StateUnknown
}
