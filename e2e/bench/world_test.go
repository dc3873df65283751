//go:build e2e

package bench

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/e2e/lab"
	"github.com/fitout-dev/fitout/e2e/lab/process"
	"github.com/fitout-dev/fitout/e2e/rig"
)

// additions is how many clusters oneMore adds.
const additions = 7

// fleet is a lab with simulated clusters that are already in Fleet, so that Fleet's cost of importing them is not counted.
type fleet struct {
	*rig.Rig
	simulated   *lab.Simulated
	size        int
	managerPeak atomic.Uint64
}

func newFleet(b *testing.B, size int) *fleet {
	f := &fleet{Rig: rig.Start(b, rig.Options{NoManager: true}), size: size}
	var err error
	f.simulated, err = f.SimulateClusters(nil)
	f.Must(err)
	var group errgroup.Group
	group.SetLimit(4)
	for i := range size {
		group.Go(func() error { return f.create(varied(i), varied(i).YAML()) })
	}
	f.Must(group.Wait())
	f.awaitIdle()
	return f
}

// create makes a cluster's kubeconfig and Fleet Cluster, and the given objects.
func (f *fleet) create(c rig.Cluster, objects string) error {
	key := rig.Key(c.Key)
	objects += fmt.Sprintf("---\napiVersion: %s\nkind: Cluster\nmetadata: {name: %s}\nspec: {}\n", rig.FleetAPI, key.Name)
	if err := f.Management.Apply(f.T.Context(), key.Namespace, []byte(objects)); err != nil {
		return err
	}
	return f.simulated.Attach(f.T.Context(), key)
}

func (f *fleet) usage(processes ...*process.Process) process.Usage {
	usage, err := process.UsageOf(processes...)
	f.Must(err)
	return usage
}

func (f *fleet) controllers() []*process.Process {
	return slices.Collect(maps.Values(f.FleetProcesses))
}

// awaitIdle waits until Fleet and the manager together have used under a tenth of a core for three seconds.
func (f *fleet) awaitIdle() {
	const window = 3 * time.Second
	busy := f.controllers()
	if f.Manager != nil {
		busy = append(busy, f.Manager)
	}
	for began := time.Now(); time.Since(began) < time.Hour; {
		before := f.usage(busy...).CPU
		time.Sleep(window)
		if f.usage(busy...).CPU-before < window/10 {
			return
		}
	}
	f.T.Fatal("Fleet and the manager do not come to rest")
}

// filled is what a first fill took.
type filled struct {
	took, managerCPU time.Duration
	managerPeak      uint64
	// fleet has the CPU time of the fill alone, and the memory at its end.
	fleet process.Usage
}

// fill measures from the manager's start until every add-on is ready everywhere and all is at rest.
func (f *fleet) fill() filled {
	f.Apply("", catalogSet(""))
	before, began := f.usage(f.controllers()...), time.Now()
	f.StartManager("--registration=existing")
	f.T.Logf("profiles are at %s", f.ProfilerURL)
	go f.followMemory(f.T.Context())
	f.awaitReady()
	result := filled{took: time.Since(began)}
	f.awaitIdle()
	result.fleet, result.managerCPU, result.managerPeak = f.usage(f.controllers()...), f.usage(f.Manager).CPU, f.managerPeak.Load()
	result.fleet.CPU -= before.CPU
	f.T.Logf("filled %d in %s: the manager took %s and %s, Fleet %s", f.size, seconds(result.took),
		seconds(result.managerCPU), megabytes(result.managerPeak), seconds(result.fleet.CPU))
	return result
}

func (f *fleet) followMemory(ctx context.Context) {
	for ; ctx.Err() == nil; time.Sleep(250 * time.Millisecond) {
		usage, _ := process.UsageOf(f.Manager) // zero during a restart
		f.managerPeak.Store(max(f.managerPeak.Load(), usage.Memory))
	}
}

// awaitReady waits for as long as more clusters keep becoming ready.
func (f *fleet) awaitReady() {
	var set v1alpha1.AddonSet
	for best, advanced, told := int32(0), time.Now(), time.Now(); ; time.Sleep(250 * time.Millisecond) {
		set = v1alpha1.AddonSet{}
		f.Must(f.Management.Client.Get(f.T.Context(), rig.Key(setKey), &set))
		f.Must(f.Err())
		f.Must(f.Manager.Crashed())
		var ready int32
		complete := set.Status.ObservedGeneration == set.Generation && int(set.Status.ReadyClusters) == f.size
		for _, entry := range set.Status.Addons {
			ready += entry.Ready
			complete = complete && entry.Phase == v1alpha1.RolloutComplete
		}
		switch {
		case complete:
			return
		case ready > best:
			best, advanced = ready, time.Now()
		case time.Since(advanced) > 20*time.Minute:
			f.T.Fatalf("the set makes no progress: %+v", set.Status)
		}
		if time.Since(told) > 30*time.Second {
			f.T.Logf("%d of %d add-ons are ready; the manager has taken %s", ready, 4*f.size, seconds(f.usage(f.Manager).CPU))
			told = time.Now()
		}
	}
}

// awaitPasses waits until a new manager has been over every cluster, and is at rest.
func (f *fleet) awaitPasses() {
	f.Eventually("a pass over every cluster", func(ctx context.Context) error {
		passes, err := f.Metric(ctx, `controller_runtime_reconcile_time_seconds_count{controller="clusteraddons"}`)
		if err == nil && int(passes) < f.size {
			err = fmt.Errorf("it has made %.0f", passes)
		}
		return err
	})
	time.Sleep(20 * time.Second) // a new manager neither advances nor halts a rollout at first
	f.awaitIdle()
}

// awaitChange waits until an add-on has left a target, and its rollout is over.
func (f *fleet) awaitChange(cluster, addon, from string) {
	f.AwaitAddon(cluster, addon, "changed and soaked", func(s v1alpha1.AddonStatus) bool {
		return s.Target != from && s.State == v1alpha1.StateReady && s.Soaked
	})
	time.Sleep(5 * time.Second) // the set gathers its clusters' news
	f.awaitReady()
	f.awaitIdle()
}

// oneMore adds clusters one at a time, and returns the median time from creating the Cluster until its first Bundle exists.
func (f *fleet) oneMore() time.Duration {
	var samples []time.Duration
	for range additions {
		c := varied(f.size)
		c.Key = fmt.Sprintf("team-0/cluster-%d", f.size)
		objects := f.Decode(c.YAML())
		f.Must(f.create(c, f.Encode(objects[:2]...)))
		f.awaitIdle()
		bundles := &metav1.PartialObjectMetadataList{TypeMeta: metav1.TypeMeta{APIVersion: rig.FleetAPI, Kind: "BundleList"}}
		events, err := f.Management.Client.Watch(f.T.Context(), bundles, client.InNamespace("team-0"), rig.Of(c.Key))
		f.Must(err)
		began := time.Now()
		f.Must(f.Management.Client.Create(f.T.Context(), objects[2]))
		select {
		case event := <-events.ResultChan():
			if event.Type != watch.Added {
				f.T.Fatalf("watch the Bundles of %s: %+v", c.Key, event)
			}
		case <-time.After(time.Minute):
			f.T.Fatalf("%s got no Bundle", c.Key)
		}
		samples = append(samples, time.Since(began))
		events.Stop()
		f.size++
		f.awaitReady()
	}
	f.T.Logf("one more cluster: %v", samples)
	return median(samples)
}
