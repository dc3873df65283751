//go:build e2e

package bench

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/fitout-dev/fitout/e2e/lab"
	"github.com/fitout-dev/fitout/e2e/lab/process"
	"github.com/fitout-dev/fitout/e2e/rig"
)

const workspaceName = "fleet-default"

// workspace is a lab with simulated clusters that are already in Fleet, so that Fleet's cost of importing them is not counted.
type workspace struct {
	*rig.Rig
	simulated *lab.Simulated
	size      int

	mu sync.Mutex
	// agents has those that have applied their own Bundle, and applied all other content.
	agents, applied map[string]bool
}

func clusterName(i int) string { return fmt.Sprintf("cluster-%04d", i) }

func inWorkspace(i int) rig.Cluster {
	c := varied(i)
	c.Key = workspaceName + "/" + clusterName(i)
	return c
}

func newWorkspace(b *testing.B, size int) *workspace {
	w := &workspace{Rig: rig.Start(b, rig.Options{NoManager: true}), size: size, agents: map[string]bool{}, applied: map[string]bool{}}
	var err error
	w.simulated, err = w.SimulateClusters(func(d lab.Delivery) lab.Outcome {
		w.mu.Lock()
		defer w.mu.Unlock()
		if strings.HasPrefix(d.Bundle, "fleet-agent") {
			w.agents[d.Bundle] = true
		} else {
			w.applied[d.Cluster.Name+" "+d.Bundle+" "+d.DeploymentID] = true
		}
		return lab.Outcome{}
	})
	w.Must(err)
	w.Must(w.StopFleet(b.Context())) // it takes in all clusters at once much faster than one by one
	var group errgroup.Group
	group.SetLimit(4)
	for i := range size {
		group.Go(func() error { return w.create(inWorkspace(i)) })
	}
	w.Must(group.Wait())
	w.Must(w.StartFleet(b.Context()))
	w.await("agents", func() (int, bool) {
		w.mu.Lock()
		defer w.mu.Unlock()
		return len(w.agents), len(w.agents) == size
	})
	w.awaitIdle()
	return w
}

// create makes a cluster with its kubeconfig and Fleet Cluster. The label is for plain Fleet's templates.
func (w *workspace) create(c rig.Cluster) error {
	key := rig.Key(c.Key)
	objects := c.YAML() + fmt.Sprintf("---\napiVersion: %s\nkind: Cluster\nmetadata: {name: %s, labels: {region: %s}}\nspec: {}\n", rig.FleetAPI, key.Name, c.Region)
	if err := w.Management.Apply(w.T.Context(), key.Namespace, []byte(objects)); err != nil {
		return err
	}
	err := w.simulated.Attach(w.T.Context(), key)
	w.simulated.Cluster(key).GiveNetwork()
	return err
}

// cpu is the time of each part of the management cluster.
type cpu struct{ fitout, fleet, api, etcd time.Duration }

func (c cpu) total() time.Duration { return c.fitout + c.fleet + c.api + c.etcd }

func (c cpu) String() string {
	return fmt.Sprintf("%s (fitout %.1f, Fleet %.1f, API server %.1f, etcd %.1f)", seconds(c.total()), c.fitout.Seconds(), c.fleet.Seconds(), c.api.Seconds(), c.etcd.Seconds())
}

func (w *workspace) used() cpu {
	of := func(processes ...*process.Process) time.Duration {
		usage, err := process.UsageOf(processes...)
		w.Must(err)
		return usage.CPU
	}
	c := cpu{fleet: of(slices.Collect(maps.Values(w.FleetProcesses))...), api: of(w.Management.Process()), etcd: of(w.Etcd)}
	if w.Manager != nil {
		c.fitout = of(w.Manager)
	}
	return c
}

// cost is the CPU time from the start of act until all is at rest.
func (w *workspace) cost(what string, act func()) cpu {
	before, began := w.used(), time.Now()
	act()
	after := w.awaitIdle()
	spent := cpu{after.fitout - before.fitout, after.fleet - before.fleet, after.api - before.api, after.etcd - before.etcd}
	w.T.Logf("%s took %s in %s", what, spent, seconds(time.Since(began)))
	for _, user := range []string{rig.ManagerUser, lab.FleetUser} {
		writes, err := w.Management.Writes(user, began)
		w.Must(err)
		counts := map[string]int{}
		for _, write := range writes {
			counts[path.Join(write.Resource, write.Subresource)]++
		}
		w.T.Logf("  writes of %s: %v", user, counts)
	}
	return spent
}

// awaitIdle waits until Fleet and the manager have used under a tenth of a core for a while, and returns the use up to its start.
func (w *workspace) awaitIdle() cpu {
	const window = 5 * time.Second
	for began := time.Now(); time.Since(began) < time.Hour; {
		before := w.used()
		time.Sleep(window)
		if after := w.used(); after.fleet+after.fitout-before.fleet-before.fitout < window/10 {
			return before
		}
	}
	w.T.Fatal("Fleet and the manager do not come to rest")
	return cpu{}
}

// await waits for as long as the count keeps changing.
func (w *workspace) await(what string, progress func() (count int, done bool)) {
	for last, changed, told := -1, time.Now(), time.Now(); ; time.Sleep(time.Second) {
		w.Must(w.Err())
		count, done := progress()
		switch {
		case done:
			return
		case count != last:
			last, changed = count, time.Now()
		case time.Since(changed) > 10*time.Minute:
			w.T.Fatalf("there are %d %s, and no more come", count, what)
		}
		if time.Since(told) > 30*time.Second {
			w.T.Logf("%d %s; so far %s", count, what, w.used())
			told = time.Now()
		}
	}
}

// deploys runs act, and waits until the agents have applied that many more contents.
func (w *workspace) deploys(more int, act func()) {
	count := func() int {
		w.mu.Lock()
		defer w.mu.Unlock()
		return len(w.applied)
	}
	before := count()
	act()
	w.await("deployments", func() (int, bool) { return count() - before, count()-before >= more })
}

// storedBytes leaves out events, which expire.
func (w *workspace) storedBytes() (total int) {
	w.Must(w.Management.Stored(w.T.Context(), func(key string, size int) {
		if !strings.Contains(key, "/events/") {
			total += size
		}
	}))
	return total
}
