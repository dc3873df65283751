//go:build e2e

// Package platform takes examples/platform to Ready, and reads the Bundles of Fleet's real command line.
package platform

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/e2e/lab"
	"github.com/fitout-dev/fitout/e2e/rig"
	"github.com/fitout-dev/fitout/internal/test/fixture"
	"github.com/fitout-dev/fitout/internal/test/testdata"
)

const (
	dev   = "platform/dev"
	token = "token-of-dev-alone"
)

func TestPlatform(t *testing.T) {
	r := rig.Start(t, rig.Options{
		MirrorDir: testdata.Path(t, "platforms/upstream"), ManagerArgs: []string{"--health-interval=2s"},
		Lab: lab.Options{CRDs: lab.ProviderCRDs("infrastructure.cluster.x-k8s.io/v1beta2", "DockerCluster", "DockerMachineTemplate")},
	})
	t.Run("a folder and its Bundle are one revision", func(t *testing.T) { checkForms(t, r.In(t)) })
	t.Run("the example", func(t *testing.T) { checkExample(t, r.In(t)) })
}

// gitJob runs Fleet's command line as a GitRepo's job does, and returns what it prints.
func gitJob(r *rig.Rig, checkout, namespace, commit string, args ...string) string {
	r.T.Helper()
	cmd := exec.CommandContext(r.T.Context(), r.Fleet.CLI, append([]string{"apply", "--namespace", namespace, "--commit", strings.Repeat(commit, 40)}, args...)...)
	var stderr strings.Builder
	cmd.Dir, cmd.Env, cmd.Stderr = checkout, []string{"HOME=" + r.T.TempDir(), "KUBECONFIG=" + r.Management.Kubeconfig}, &stderr
	output, err := cmd.Output()
	if err != nil {
		r.T.Fatalf("fleet apply %v: %v\n%s", args, err, &stderr)
	}
	return string(output)
}

func read(r *rig.Rig, path ...string) string {
	text, err := os.ReadFile(filepath.Join(path...))
	r.Must(err)
	return string(text)
}

func write(r *rig.Rig, path, text string) string {
	r.Must(os.MkdirAll(filepath.Dir(path), 0o700))
	r.Must(os.WriteFile(path, []byte(text), 0o600))
	return path
}

// awaitEntry waits until an entry of a set passes a test.
func awaitEntry(r *rig.Rig, set, addon, what string, test func(v1alpha1.EntryStatus) bool) (found v1alpha1.EntryStatus) {
	r.T.Helper()
	r.Eventually(addon+" "+what, func(ctx context.Context) error {
		var object v1alpha1.AddonSet
		r.Must(r.Management.Client.Get(ctx, rig.Key(set), &object))
		status := object.Status.Addon(addon)
		if status == nil || !test(*status) {
			return fmt.Errorf("it has %+v", status)
		}
		found = *status
		return nil
	})
	return found
}

func checkExample(t *testing.T, r *rig.Rig) {
	g, checkout := NewWithT(t), t.TempDir()
	r.Must(os.CopyFS(checkout, os.DirFS(rig.Repository("examples", "platform"))))
	w := r.NewWorkload(lab.WorkloadOptions{Name: "dev", Nodes: true})
	defer w.StopAgent()
	r.Apply("", read(r, checkout, "gitrepos.yaml"))
	targets := rig.Field(r.Get(r.Management, rig.FleetAPI, "GitRepo", "platform/addon-files"), "spec.targets")
	targetsFile := write(r, filepath.Join(t.TempDir(), "targets.yaml"), fmt.Sprintf("{targets: %[1]s, targetRestrictions: %[1]s}", targets))
	push := func(commit string) {
		gitJob(r, checkout, "platform", commit, "--targets-file", targetsFile, "addon-files", "bundles/*")
	}
	push("a")
	for _, pattern := range []string{"management/*.yaml", "management/addons/*.yaml"} {
		files, _ := filepath.Glob(filepath.Join(checkout, pattern))
		for _, file := range files {
			r.Apply("", read(r, file))
		}
	}
	r.Apply("platform", fmt.Sprintf("---\n{apiVersion: v1, kind: Secret, metadata: {name: dev-metrics, labels: {%ssource: 'true'}}, stringData: {token: %s}}", v1alpha1.Prefix, token))
	r.Must(w.Join(t.Context(), "dev", lab.SingleNode))
	r.Must(w.Attach(t.Context(), "platform", "dev"))
	r.AwaitAddon(dev, "cilium", "created directly", func(s v1alpha1.AddonStatus) bool { return s.Direct != "" })
	r.Must(w.StartAgent(t.Context()))
	r.AwaitState(dev, v1alpha1.StateReady, "cilium", "metrics-token", "metrics-server", "ingress-nginx", "cert-manager", "cluster-issuer")

	field := func(apiVersion, kind, key, path string) string {
		return rig.Field(r.Get(w.Server, apiVersion, kind, key), path)
	}
	g.Expect(field("v1", "ConfigMap", "kube-system/cilium-config", "data.cluster-pool-ipv4-cidr")).To(Equal(`"10.244.0.0/16"`))
	g.Expect(field("apps/v1", "Deployment", "ingress-nginx/ingress-nginx-controller", "spec.template.spec.enableServiceLinks")).To(Equal("false"))
	g.Expect(field("v1", "Namespace", "ingress-nginx", "metadata.labels")).To(ContainSubstring(`"pod-security.kubernetes.io/enforce":"baseline"`))
	g.Expect(field("v1", "Secret", "monitoring/metrics-token", "data.token")).To(Equal(`"dG9rZW4tb2YtZGV2LWFsb25l"`), "it should be %s", token)
	g.Expect(r.List(w.Server, "v1", "Event")).To(ContainElement(HaveField("Object", HaveKeyWithValue("involvedObject", And(
		HaveKeyWithValue("kind", "Job"), HaveKeyWithValue("name", "ingress-nginx-admission-create"))))), "the patched chart should have run its hook")
	g.Expect(r.Record(dev).Status.Addons).To(HaveEach(HaveField("Warnings", BeEmpty())))
	diff := func() rig.Output { return r.Fitout("", "diff", "--live", "--to", checkout, "--mirror", r.Mirror.URL) }
	g.Expect(diff()).To(HaveField("Code", 0))

	// A commit shows in diff, and is rolled out once Fleet has made a Bundle of it.
	issuer := filepath.Join(checkout, "bundles", "cluster-issuer", "clusterissuer.yaml")
	write(r, issuer, strings.Replace(read(r, issuer), "selfSigned: {}", "selfSigned: {crlDistributionPoints: [crl.example.com]}", 1))
	g.Expect(diff()).To(And(HaveField("Code", 1), HaveField("Stdout", ContainSubstring("crl.example.com"))))
	push("b")
	r.Eventually("the changed ClusterIssuer", func(context.Context) error {
		if spec := field("cert-manager.io/v1", "ClusterIssuer", "main", "spec"); !strings.Contains(spec, "crl.example.com") {
			return fmt.Errorf("it has %s", spec)
		}
		return nil
	})
	r.AwaitState(dev, v1alpha1.StateReady, "cluster-issuer")

	// An Addon of a built-in's name wins, and takes its release up in place.
	before := r.UIDsOf(w, dev, "metrics-server")
	r.Apply("platform", fixture.Addon("metrics-server", "namespace: kube-system, values: {args: [--v=7]}, steps: [{name: chart, releaseName: metrics-server,"+
		" helm: {repo: 'https://kubernetes-sigs.github.io/metrics-server', chart: metrics-server, version: 3.13.1}}]"))
	r.Eventually("the user's own metrics-server", func(context.Context) error {
		if args := field("apps/v1", "Deployment", "kube-system/metrics-server", "spec.template.spec.containers.0.args"); !strings.Contains(args, "--v=7") {
			return fmt.Errorf("it has %s", args)
		}
		return nil
	})
	r.SameUIDs(w, before)

	// A Bundle that targets the cluster gets a warning. It is paused, so that Fleet deploys nothing.
	source := rig.Object(rig.FleetAPI, "Bundle", "platform/cluster-issuer")
	r.Patch(r.Management, source, `{"spec": {"paused": true, "targets": [{"clusterSelector": {}}], "targetRestrictions": null}}`)
	r.AwaitAddon(dev, "cluster-issuer", "warned", func(s v1alpha1.AddonStatus) bool {
		return strings.Contains(fmt.Sprint(s.Warnings), "Bundle platform/cluster-issuer: it also targets 1 cluster itself")
	})

	before = r.UIDsOf(w, dev, "cluster-issuer")
	r.Must(r.Management.Client.Delete(t.Context(), source))
	r.AwaitReason(dev, "cluster-issuer", v1alpha1.ReasonInvalidEntry)
	g.Expect(r.Record(dev).Spec.Addon("cluster-issuer").Releases).To(HaveLen(1))
	r.SameUIDs(w, before)
}
