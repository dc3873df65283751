//go:build e2e

package bench

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/fitout-dev/fitout/e2e/lab"
	"github.com/fitout-dev/fitout/e2e/rig"
)

const idleFor = 5 * time.Minute

// BenchmarkFleet fills a small, a middling and a large fleet, each in a lab of its own, and then works on the large one.
func BenchmarkFleet(b *testing.B) {
	large := 1000
	if text := os.Getenv("CLUSTERS"); text != "" {
		var err error
		if large, err = strconv.Atoi(text); err != nil || large < 100 {
			b.Fatalf("CLUSTERS=%s is not a number of 100 or more", text)
		}
	}
	var oneMoreAtTen time.Duration
	var tenth filled
	ok := b.Run("10", func(b *testing.B) {
		f := newFleet(b, 10)
		f.fill()
		oneMoreAtTen = f.oneMore()
	}) && b.Run(strconv.Itoa(large/10), func(b *testing.B) { tenth = newFleet(b, large/10).fill() })
	if !ok {
		return
	}
	b.Run(strconv.Itoa(large), func(b *testing.B) {
		f := newFleet(b, large)
		reportFill(b, large, f.fill(), tenth)
		f.reportStorage(b)
		f.reportQuiet(b)
		f.reportChanges(b)
		oneMore := f.oneMore()
		target(b, fmt.Sprintf("One more cluster: at %d / at 10", large), ratio(oneMore, oneMoreAtTen), 2, "%s / %s, medians of %d", oneMore, oneMoreAtTen, additions)
		target(b, fmt.Sprintf("Manager's peak memory at %d, MB", large), float64(f.managerPeak.Load())/1e6, 300, "with its child processes, over the whole run")
	})
}

func reportFill(b *testing.B, size int, large, tenth filled) {
	target(b, fmt.Sprintf("First fill of %d: manager CPU / Fleet's", size), ratio(large.managerCPU, large.fleet.CPU), 0.15,
		"%s / %s, in %s", seconds(large.managerCPU), seconds(large.fleet.CPU), seconds(large.took))
	measure := fmt.Sprintf("Manager at %d / at %d: ", size, size/10)
	target(b, measure+"CPU", ratio(large.managerCPU, tenth.managerCPU), 12, "%s / %s", seconds(large.managerCPU), seconds(tenth.managerCPU))
	target(b, measure+"peak memory", ratio(large.managerPeak, tenth.managerPeak), 12, "%s / %s", megabytes(large.managerPeak), megabytes(tenth.managerPeak))
	figure(b, "Fleet's controllers' memory", megabytes(large.fleet.Memory), "%s at %d", megabytes(tenth.fleet.Memory), size/10)
}

func (f *fleet) reportStorage(b *testing.B) {
	var all, olmCRDs, records, set int
	f.Must(f.Management.Stored(b.Context(), func(key string, size int) {
		all += size
		switch {
		case strings.Contains(key, "/bundles/") && strings.Contains(key, "-olm-crds-"):
			olmCRDs += size
		case strings.Contains(key, "/clusteraddons/"):
			records += size
		case strings.HasSuffix(key, "/addonsets/"+setKey):
			set = size
		}
	}))
	file, err := f.EtcdFileSize(b.Context())
	f.Must(err)
	figure(b, "etcd's objects", megabytes(all), "%s in the Bundles of OLM's CRDs, %s in ClusterAddons", megabytes(olmCRDs), megabytes(records))
	figure(b, "etcd's file", megabytes(file), "with history, just after the fill")
	figure(b, "The AddonSet with its status", fmt.Sprintf("%d bytes", set), "as stored")
}

func (f *fleet) reportQuiet(b *testing.B) {
	before := f.usage(f.Manager)
	f.reportWrites(b, "Writes when idle for 5 minutes", 0, func() { time.Sleep(idleFor) })
	figure(b, "Manager's CPU in those 5 minutes", seconds(f.usage(f.Manager).CPU-before.CPU), "health checks, every minute")
	f.reportWrites(b, "Writes after a restart", 0, func() {
		f.Manager.Kill()
		f.Must(f.Manager.Restart())
		f.awaitPasses()
	})
	figure(b, "Manager's CPU for that restart", seconds(f.usage(f.Manager).CPU), "until it is idle again")
}

func (f *fleet) reportChanges(b *testing.B) {
	for i, change := range []struct {
		what, addon string
		make        func(cluster string)
	}{
		{"region", "aws-ebs-csi", func(cluster string) {
			f.Patch(f.Management, rig.Object("infrastructure.cluster.x-k8s.io/v1beta2", "AWSCluster", cluster), `{"spec":{"region":"sa-east-1"}}`)
		}},
		{"MTU, by an override", "calico", func(cluster string) {
			f.Apply("", catalogSet(fmt.Sprintf("overrides: [{clusterNames: [%s], values: {installation: {calicoNetwork: {mtu: 1380}}}}]", rig.Key(cluster).Name)))
		}},
	} {
		cluster := varied(i + 1).Key
		writes := f.reportWrites(b, "Writes for one cluster's "+change.what, 10, func() {
			before := f.Record(cluster).Status.Addon(change.addon).Target
			change.make(cluster)
			f.awaitChange(cluster, change.addon, before)
		})
		others := 0
		for _, write := range writes {
			if name := rig.Key(cluster).Name; strings.HasPrefix(write.Name, "cluster-") && !strings.HasPrefix(strings.ReplaceAll(write.Name, ".", "-")+"-", name+"-") {
				others++
			}
		}
		target(b, "  of those, about other clusters", float64(others), 0, "")
	}
}

// reportWrites counts requests on the management cluster: events and failed requests too, but not Leases.
func (f *fleet) reportWrites(b *testing.B, measure string, limit float64, act func()) []lab.Write {
	simulated := f.simulated.Writes()
	writes := f.ManagerWrites(act)
	for _, write := range writes[:min(len(writes), 40)] {
		b.Log(write)
	}
	simulated = f.simulated.Writes() - simulated
	target(b, measure, float64(len(writes)+simulated), limit, "%d on the management cluster, %d on workload clusters", len(writes), simulated)
	return writes
}
