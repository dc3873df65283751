//go:build e2e

package bench

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"github.com/fitout-dev/fitout/e2e/lab/tools"
	"github.com/fitout-dev/fitout/e2e/rig"
	"github.com/fitout-dev/fitout/internal/test/testdata"
)

// helmSample is how many clusters "helm template" is run for.
const helmSample = 20

// tree writes Turtles' AWS class, that many clusters from its template, and a set.
func tree(b *testing.B, clusters int, set string) string {
	text := testdata.Template(b, "clusters/rancher-turtles--aws-kubeadm-class.yaml", nil)
	text = bytes.ReplaceAll(text, []byte("\nmetadata:\n"), []byte("\nmetadata:\n  namespace: capi-classes\n"))
	for i := range clusters {
		c := varied(i)
		both := testdata.Template(b, "clusters/rancher-turtles--aws-kubeadm-cluster.yaml", map[string]string{
			"CLUSTER_NAME": rig.Key(c.Key).Name, "NAMESPACE": rig.Key(c.Key).Namespace, "TOPOLOGY_NAMESPACE": "capi-classes",
			"AWS_REGION": c.Region, "AWS_KUBERNETES_VERSION": c.Version, "CONTROL_PLANE_MACHINE_COUNT": "3", "WORKER_MACHINE_COUNT": "2",
		})
		_, cluster, _ := strings.Cut(string(both), "\n---\n") // the first is an identity that all share
		text = append(text, "\n---\n"+strings.Replace(cluster, "192.168.0.0/16", c.PodCIDR, 1)...)
	}
	path := filepath.Join(b.TempDir(), "all.yaml")
	must(b, os.WriteFile(path, append(text, set...), 0o600))
	return path
}

// cost is what one command took.
type cost struct {
	wall, cpu time.Duration
	// peak is the resident high-water mark of the command's own process.
	peak uint64
	// found counts a text in its output.
	found int
}

// counter counts a text in a stream that is too large to keep.
type counter struct {
	text, tail []byte
	count      int
}

func (c *counter) Write(chunk []byte) (int, error) {
	c.tail = append(c.tail, chunk...)
	c.count += bytes.Count(c.tail, c.text)
	c.tail = append(c.tail[:0], c.tail[max(0, len(c.tail)-len(c.text)+1):]...)
	return len(chunk), nil
}

// run measures a command, which must end with that code, and counts a text in its output.
func run(b *testing.B, code int, text, program string, args ...string) cost {
	var stderr strings.Builder
	output := &counter{text: []byte(text)}
	cmd := exec.CommandContext(b.Context(), program, args...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), "XDG_CACHE_HOME="+b.TempDir(), "KUBECONFIG="+os.DevNull), output, &stderr
	began := time.Now()
	must(b, cmd.Start())
	// The mark in the exit status would be this process's, which a child inherits.
	peak := make(chan uint64)
	go func() {
		var highest uint64
		for proc, err := procfs.NewProc(cmd.Process.Pid); err == nil; time.Sleep(5 * time.Millisecond) {
			var status procfs.ProcStatus
			status, err = proc.NewStatus()
			highest = max(highest, status.VmHWM)
		}
		peak <- highest
	}()
	err := cmd.Wait()
	wall, state := time.Since(began), cmd.ProcessState
	if state.ExitCode() != code {
		b.Fatalf("%v: %v\n%.2000s", cmd.Args, err, stderr.String())
	}
	return cost{wall: wall, cpu: state.UserTime() + state.SystemTime(), peak: <-peak, found: output.count}
}

func BenchmarkRender(b *testing.B) {
	const clusters = 1000
	upstream := testdata.Path(b, "upstream")
	render := run(b, 0, "\nkind: Installation\n", rig.Binary(b), "render", "--manifests", "-f", tree(b, clusters, catalogSet("")), "--mirror", upstream)
	if render.found != clusters {
		b.Fatalf("render printed %d of Calico's Installations, want %d", render.found, clusters)
	}
	programs, err := tools.FindKubernetes(b.Context(), b.Output())
	must(b, err)
	var helm time.Duration
	for i := range helmSample {
		c := varied(i)
		for chart, value := range map[string]string{
			"tigera-operator-v3.31.7.tgz":   "installation.calicoNetwork.ipPools[0].cidr=" + c.PodCIDR,
			"aws-ebs-csi-driver-2.64.0.tgz": "controller.region=" + c.Region,
		} {
			helm += run(b, 0, "kind:", programs.Helm, "template", filepath.Join(upstream, chart),
				"--include-crds", "--no-hooks", "--kube-version", c.Version, "--set", value).wall
		}
	}
	helm *= clusters / helmSample
	target(b, "render --manifests, 1000 clusters / helm template", ratio(render.wall, helm), 0.1,
		"%s (CPU %s) / %s", seconds(render.wall), seconds(render.cpu), seconds(helm))
}

func BenchmarkPlanAndDiff(b *testing.B) {
	binary, costs := rig.Binary(b), map[string][]cost{}
	for _, clusters := range []int{1000, 10000} {
		before := tree(b, clusters, catalogSet(""))
		after := tree(b, clusters, catalogSet("values: {installation: {calicoNetwork: {mtu: 1380}}}"))
		plan := run(b, 0, `"Deliver"`, binary, "plan", "-f", before, "-o", "json")
		diff := run(b, 1, `"action": "Write"`, binary, "diff", "--from", before, "--to", after, "-o", "json", "--mirror", testdata.Path(b, "upstream"))
		if plan.found != 4*clusters || diff.found != clusters {
			b.Fatalf("on %d clusters, plan delivers %d add-ons and diff rewrites %d Fleet objects", clusters, plan.found, diff.found)
		}
		costs["plan"], costs["diff"] = append(costs["plan"], plan), append(costs["diff"], diff)
	}
	for _, command := range []string{"plan", "diff"} {
		small, large := costs[command][0], costs[command][1]
		measure := fmt.Sprintf("%s, 10000 / 1000 clusters: ", command)
		target(b, measure+"time", ratio(large.wall, small.wall), 12, "%s / %s", seconds(large.wall), seconds(small.wall))
		target(b, measure+"memory", ratio(large.peak, small.peak), 12, "%s / %s", megabytes(large.peak), megabytes(small.peak))
	}
}
