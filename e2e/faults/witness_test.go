//go:build e2e

package faults

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/Masterminds/semver/v3"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/e2e/lab"
	"github.com/fitout-dev/fitout/e2e/rig"
	"github.com/fitout-dev/fitout/internal/core/revision"
)

// witness watches every status that the manager writes, and holds each Ready against what has really been applied.
type witness struct {
	real atomic.Pointer[lab.Workload]
	// applied has the targets that simulated agents have applied.
	applied sync.Map

	mu      sync.Mutex
	checked int
	found   []error
}

type application struct{ cluster, addon, target string }

func startWitness(t *testing.T, management *lab.Server) *witness {
	w := &witness{}
	go func(ctx context.Context) {
		for ; ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
			events, err := management.Client.Watch(ctx, &v1alpha1.ClusterAddonsList{})
			if err != nil {
				continue // the API server is down
			}
			for event := range events.ResultChan() {
				if record, ok := event.Object.(*v1alpha1.ClusterAddons); ok {
					w.see(ctx, record)
				}
			}
		}
	}(t.Context())
	return w
}

// agent is the simulated agents' outcome. They take a moment, so that a Ready which comes too soon shows.
func (w *witness) agent(d lab.Delivery) lab.Outcome {
	return lab.Outcome{Delay: 300 * time.Millisecond, Applied: func() {
		w.applied.Store(application{d.Cluster.String(), d.Labels[v1alpha1.AddonLabel], d.Labels[v1alpha1.TargetLabel]}, true)
	}}
}

func (w *witness) see(ctx context.Context, record *v1alpha1.ClusterAddons) {
	for _, status := range record.Status.Addons {
		if status.State != v1alpha1.StateReady {
			continue
		}
		err := w.checkReady(ctx, record, status)
		w.mu.Lock()
		if w.checked++; err != nil && ctx.Err() == nil {
			w.found = append(w.found, fmt.Errorf("%s on %s was called Ready, but %w", status.Name, record.Name, err))
		}
		w.mu.Unlock()
	}
}

func (w *witness) checkReady(ctx context.Context, record *v1alpha1.ClusterAddons, status v1alpha1.AddonStatus) error {
	cluster := client.ObjectKeyFromObject(record).String()
	if record.Status.ObservedGeneration == record.Generation && status.Target != revision.TargetID(record.Spec.Addon(status.Name).Target) {
		return errors.New("at a target that is not the wanted one")
	}
	if cluster != realKey {
		if _, ok := w.applied.Load(application{cluster, status.Name, status.Target}); !ok {
			return fmt.Errorf("its agent had not applied target %s", status.Target)
		}
		return nil
	}
	if status.Name == "aws-ccm" || status.Name == "calico" {
		return nil // they never change, and awaitRecovery reads their objects
	}
	var shown corev1.ConfigMap
	if err := w.real.Load().Client.Get(ctx, rig.Key("default/"+status.Name), &shown); err != nil {
		return err
	}
	if semver.MustParse(shown.Data["version"]).LessThan(semver.MustParse(status.Version)) {
		return fmt.Errorf("the cluster had version %s and not %s", shown.Data["version"], status.Version)
	}
	return nil
}

// lies returns each false Ready so far.
func (w *witness) lies() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.checked == 0 {
		return errors.New("the witness has seen no Ready at all")
	}
	return errors.Join(w.found...)
}
