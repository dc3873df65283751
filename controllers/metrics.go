package controllers

import (
	"context"
	"errors"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/rollout"
)

var (
	addonsMetric = prometheus.NewDesc("fitout_addons", "Clusters by add-on and state.", []string{"addon", "state"}, nil)
	driftMetric  = prometheus.NewDesc("fitout_addons_drifted", "Clusters on which the add-on has drifted.", []string{"addon"}, nil)
	// The labels avoid "namespace", which Prometheus gives to the pod's own.
	rolloutMetric = prometheus.NewDesc("fitout_rollout_phase", "1 for the phase that an add-on's rollout is in.", []string{"set", "addon", "phase"}, nil)
	queuedMetric  = prometheus.NewDesc("fitout_rollout_queued", "Clusters whose change waits for the rollout.", []string{"set", "addon"}, nil)
	waitingMetric = prometheus.NewDesc("fitout_rollout_waiting", "Clusters of the wave that waits for an approval or a window.", []string{"set", "addon", "wave", "reason"}, nil)
	invalidMetric = prometheus.NewDesc("fitout_entry_invalid", "1 if a set's entry cannot be resolved, or the set has a bad window.", []string{"set", "addon"}, nil)
)

// stateCollector counts from the cache at each scrape, so no series outlives its object. Only the leader reports.
type stateCollector struct {
	reader  client.Reader
	elected <-chan struct{}
}

func (stateCollector) Describe(descriptions chan<- *prometheus.Desc) {
	for _, description := range []*prometheus.Desc{addonsMetric, driftMetric, rolloutMetric, queuedMetric, waitingMetric, invalidMetric} {
		descriptions <- description
	}
}

func (c stateCollector) Collect(metrics chan<- prometheus.Metric) {
	select {
	case <-c.elected:
	default:
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	var records v1alpha1.ClusterAddonsList
	var sets v1alpha1.AddonSetList
	if err := errors.Join(c.reader.List(ctx, &records, client.UnsafeDisableDeepCopy), c.reader.List(ctx, &sets, client.UnsafeDisableDeepCopy)); err != nil {
		metrics <- prometheus.NewInvalidMetric(addonsMetric, err)
		return
	}
	gauge := func(description *prometheus.Desc, value int, labels ...string) {
		metrics <- prometheus.MustNewConstMetric(description, prometheus.GaugeValue, float64(value), labels...)
	}
	states, drifted := map[[2]string]int{}, map[string]int{}
	for i := range records.Items {
		for _, addon := range records.Items[i].Status.Addons {
			states[[2]string{addon.Name, string(addon.State)}]++
			drifted[addon.Name] += min(len(addon.Drifted), 1)
		}
	}
	for labels, count := range states {
		gauge(addonsMetric, count, labels[:]...)
	}
	for addon, count := range drifted {
		gauge(driftMetric, count, addon)
	}
	for i := range sets.Items {
		set := client.ObjectKeyFromObject(&sets.Items[i]).String()
		badWindow := rollout.PolicyOf(sets.Items[i].Spec.Rollout, nil).WindowMistake() != nil
		for _, entry := range sets.Items[i].Status.Addons {
			gauge(rolloutMetric, 1, set, entry.Name, string(entry.Phase))
			gauge(queuedMetric, int(entry.Queued), set, entry.Name)
			if w := entry.Waiting; w != nil {
				gauge(waitingMetric, int(w.Clusters), set, entry.Name, w.Wave, w.Reason)
			}
			invalid := 0
			if entry.Error != "" || badWindow {
				invalid = 1
			}
			gauge(invalidMetric, invalid, set, entry.Name)
		}
	}
}
