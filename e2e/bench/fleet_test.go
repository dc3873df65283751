//go:build e2e

package bench

import (
	"fmt"
	"os"
	"testing"
	"time"
)

const idleFor = 2 * time.Minute

// costs are what one way of delivering takes of the management cluster.
type costs struct {
	fill, all, one cpu
	// stored is in bytes for each cluster.
	stored float64
}

// BenchmarkFleet gives the clusters of one workspace the same content with plain Fleet and with fitout, each in a lab of its own.
func BenchmarkFleet(b *testing.B) {
	size := clusterCount(b, 1000)
	var plain costs
	if !b.Run("plain", func(b *testing.B) {
		w := newWorkspace(b, size)
		plain = w.measure(plainFleet{w, plainObjects(b, w)})
	}) {
		return
	}
	b.Run("fitout", func(b *testing.B) {
		w := newWorkspace(b, size)
		w.Share = os.Getenv("FITOUT_SHARE") != "0"
		with := &withFitout{workspace: w}
		own := w.measure(with)
		compare(b, fmt.Sprintf("First fill of %d: total CPU / plain Fleet's", size), own.fill, plain.fill, 1.5)
		compare(b, "A change to all clusters: the same", own.all, plain.all, 2.5)
		compare(b, "A change to one cluster: the same", own.one, plain.one, 1)
		target(b, "Stored for each cluster, kB", own.stored/1e3, 50, "plain Fleet: %.1f", plain.stored/1e3)
		with.reportQuiet(b)
		target(b, "The manager's peak memory, MB", float64(with.peak.Load())/1e6, 300, "with its child processes, over the whole run")
	})
}

func compare(b *testing.B, measure string, own, plain cpu, limit float64) {
	if plain.total() == 0 { // -bench has left plain Fleet out
		figure(b, measure, "", "%s", own)
		return
	}
	target(b, measure, ratio(own.total(), plain.total()), limit, "%s / %s", own, plain)
}

// deliverer gives every cluster OLM, the EBS CSI driver and a ConfigMap. Each method returns when that is ready.
type deliverer interface {
	fill()
	// change sets the value in the ConfigMap of all clusters and, if one is named, another value for that.
	change(value, except string)
}

func (w *workspace) measure(d deliverer) (c costs) {
	empty := w.storedBytes()
	c.fill = w.cost("the fill", d.fill)
	c.stored = float64(w.storedBytes()-empty) / float64(w.size)
	c.all = w.cost("a change to all", func() { d.change("second", "") })
	c.one = w.cost("a change to one", func() { d.change("second", clusterName(w.size/2)) })
	return c
}
