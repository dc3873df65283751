//go:build e2e

package faults

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/Masterminds/semver/v3"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/e2e/lab"
	"github.com/fitout-dev/fitout/e2e/rig"
	"github.com/fitout-dev/fitout/internal/core/revision"
)

// witness watches every status that the manager writes, and holds each Ready against what has really been applied.
type witness struct {
	real atomic.Pointer[lab.Workload]
	// applied has the targets that simulated agents have applied, each with the time.
	applied sync.Map
	// A shared object's BundleDeployment shows a serial and no target. carried has, for a target, what has stood for it.
	carried map[application][]application

	mu      sync.Mutex
	checked int
	found   []error
}

type application struct{ cluster, addon, target string }

func startWitness(t *testing.T, management *lab.Server) *witness {
	w := &witness{carried: map[application][]application{}}
	go follow(t.Context(), management, &v1alpha1.ClusterAddonsList{}, func(record *v1alpha1.ClusterAddons) { w.see(t.Context(), record) })
	for _, kind := range []string{"BundleList", "HelmOpList"} {
		go follow(t.Context(), management, &metav1.PartialObjectMetadataList{TypeMeta: metav1.TypeMeta{APIVersion: rig.FleetAPI, Kind: kind}}, w.seeMembers)
	}
	return w
}

func follow[T client.Object](ctx context.Context, management *lab.Server, list client.ObjectList, see func(T)) {
	for ; ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
		events, err := management.Client.Watch(ctx, list)
		if err != nil {
			continue // the API server is down, or the kind is not served
		}
		for event := range events.ResultChan() {
			if object, ok := event.Object.(T); ok {
				see(object)
			}
		}
	}
}

func (w *witness) seeMembers(object *metav1.PartialObjectMetadata) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for cluster, member := range rig.Members(object) {
		target := application{cluster, object.Labels[v1alpha1.AddonLabel], member.Target}
		if serial := (application{cluster, object.Name, fmt.Sprint("FitoutSerial/", member.Serial)}); !slices.Contains(w.carried[target], serial) {
			w.carried[target] = append(w.carried[target], serial)
		}
	}
}

// hasApplied gives its own watch of shared objects a moment, but not the agent.
func (w *witness) hasApplied(target application) bool {
	seen := time.Now()
	for range 50 {
		w.mu.Lock()
		forms := append(slices.Clone(w.carried[target]), target)
		w.mu.Unlock()
		for _, form := range forms {
			if at, ok := w.applied.Load(form); ok && at.(time.Time).Before(seen) {
				return true
			}
		}
		time.Sleep(100 * time.Millisecond)
	}
	return false
}

// agent is the simulated agents' outcome. They take a moment, so that a Ready which comes too soon shows.
func (w *witness) agent(d lab.Delivery) lab.Outcome {
	return lab.Outcome{Delay: 300 * time.Millisecond, Applied: func() {
		w.applied.LoadOrStore(application{d.Cluster.String(), d.Labels[v1alpha1.AddonLabel], d.Labels[v1alpha1.TargetLabel]}, time.Now())
		for _, serial := range d.Ignored {
			w.applied.LoadOrStore(application{d.Cluster.String(), d.Bundle, serial}, time.Now())
		}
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
		if !w.hasApplied(application{cluster, status.Name, status.Target}) {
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
