// Package rig runs the fitout binary in a lab, for end-to-end tests. Each helper fails the test on an error.
package rig

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/fitout-dev/fitout/e2e/lab"
	"github.com/fitout-dev/fitout/e2e/lab/labtest"
	"github.com/fitout-dev/fitout/e2e/lab/mirror"
	"github.com/fitout-dev/fitout/e2e/lab/process"
	"github.com/fitout-dev/fitout/internal/test/testdata"
)

// Options shape a rig.
type Options struct {
	Lab lab.Options
	// ManagerArgs are added to the manager's command line.
	ManagerArgs []string
	// NoMirror leaves --mirror out, for tests that serve their own sources on loopback.
	NoMirror bool
	// MirrorDir is served in place of the upstream artefacts.
	MirrorDir string
	// NoManager leaves StartManager to the test.
	NoManager bool
	// Share is as in Rig.
	Share bool
}

// Rig is a lab with a mirror of the upstream artefacts and a manager that runs as the chart's ServiceAccount.
type Rig struct {
	*lab.Lab
	T      testing.TB
	Binary string
	Mirror *mirror.Server
	// Manager is the one that was started last, and the URLs are its.
	Manager                 *process.Process
	MetricsURL, ProfilerURL string
	// ManagerKubeconfig is the path of the kubeconfig that managers are started with.
	ManagerKubeconfig string
	// Share has the managers that are started from now on share Fleet objects. FITOUT_SHARE=1 sets it at the start.
	Share bool

	options  Options
	managers int
}

// Start starts a rig, with the CRDs of the AWS and kubeadm providers, and stops it with the test.
func Start(t testing.TB, options Options) *Rig {
	t.Helper()
	r := &Rig{T: t, Binary: Binary(t), Share: options.Share || os.Getenv("FITOUT_SHARE") == "1", options: options}
	if !options.NoMirror {
		var err error
		r.Mirror, err = mirror.Start(cmp.Or(options.MirrorDir, testdata.Path(t, "upstream")))
		r.Must(err)
		t.Cleanup(r.Mirror.Close)
	}
	options.Lab.CRDs = slices.Concat(options.Lab.CRDs,
		lab.ProviderCRDs("infrastructure.cluster.x-k8s.io/v1beta2", "AWSCluster", "AWSClusterTemplate", "AWSMachine", "AWSMachineTemplate"),
		lab.ProviderCRDs("controlplane.cluster.x-k8s.io/v1beta2", "KubeadmControlPlane", "KubeadmControlPlaneTemplate"),
		lab.ProviderCRDs("bootstrap.cluster.x-k8s.io/v1beta2", "KubeadmConfig", "KubeadmConfigTemplate"))
	r.Lab = labtest.Start(t, options.Lab)
	t.Cleanup(func() {
		if t.Failed() {
			r.logUnready()
		}
	})
	r.installRBAC()
	if !options.NoManager {
		r.StartManager()
	}
	return r
}

// In returns the rig for use in a subtest.
func (r *Rig) In(t testing.TB) *Rig {
	inner := *r
	inner.T = t
	return &inner
}

// Binary is FITOUT_BINARY, or a build of this checkout.
func Binary(t testing.TB) string {
	t.Helper()
	if path := os.Getenv("FITOUT_BINARY"); path != "" {
		return path
	}
	path := filepath.Join(t.TempDir(), "fitout")
	if output, err := exec.CommandContext(t.Context(), "go", "build", "-o", path, "github.com/fitout-dev/fitout").CombinedOutput(); err != nil {
		t.Fatalf("build fitout: %v\n%s", err, output)
	}
	return path
}

// Must fails the test on an error.
func (r *Rig) Must(err error) {
	r.T.Helper()
	if err != nil {
		r.T.Fatal(err)
	}
}

// StartManager starts one more manager and waits until it is ready.
func (r *Rig) StartManager(args ...string) *process.Process {
	r.T.Helper()
	metrics, probes, profiler := r.address(), r.address(), r.address()
	all := []string{
		"manager", "--kubeconfig", r.ManagerKubeconfig, "--cache-dir", filepath.Join(r.Dir, "sources"),
		"--metrics-bind-address", metrics, "--health-probe-bind-address", probes, "--profiler-address", profiler,
		"--leader-elect-namespace", Namespace,
	}
	if r.Mirror != nil {
		all = append(all, "--mirror", r.Mirror.URL)
	}
	if r.Share {
		all = append(all, "--share-fleet-objects")
	}
	r.managers++
	var err error
	r.Manager, err = r.Run(fmt.Sprintf("fitout-%d", r.managers), r.Binary, slices.Concat(all, r.options.ManagerArgs, args), nil)
	r.Must(err)
	r.MetricsURL, r.ProfilerURL = "http://"+metrics+"/metrics", "http://"+profiler+"/debug/pprof"
	r.Eventually("the manager", func(ctx context.Context) error { return lab.Probe(ctx, "http://"+probes+"/readyz") })
	return r.Manager
}

func (r *Rig) address() string {
	port, err := r.FreePort()
	r.Must(err)
	return fmt.Sprintf("127.0.0.1:%d", port)
}

// Output is how a command ended.
type Output struct {
	Stdout, Stderr string
	Code           int
}

// Fitout runs a command as the management cluster's admin.
func (r *Rig) Fitout(stdin string, args ...string) Output {
	r.T.Helper()
	var stdout, stderr strings.Builder
	cmd := exec.CommandContext(r.T.Context(), r.Binary, args...)
	cmd.Env = append(os.Environ(), "KUBECONFIG="+r.Management.Kubeconfig, "XDG_CACHE_HOME="+r.Dir)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &stdout, &stderr
	if err := cmd.Run(); !errors.As(err, new(*exec.ExitError)) {
		r.Must(err)
	}
	return Output{Stdout: stdout.String(), Stderr: stderr.String(), Code: cmd.ProcessState.ExitCode()}
}
