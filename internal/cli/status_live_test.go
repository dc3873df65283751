package cli_test

import (
	"context"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/e2e/lab"
	"github.com/fitout-dev/fitout/internal/cli"
	"github.com/fitout-dev/fitout/internal/core/revision"
	"github.com/fitout-dev/fitout/internal/kube/store"
	"github.com/fitout-dev/fitout/internal/test/testenv"
)

const (
	liveCluster = `
{apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, metadata: {name: eu-1, namespace: prod, labels: {env: prod, tier: gold}}, spec: {clusterNetwork: {pods: {cidrBlocks: [10.1.0.0/16]}}}}
---
`
	liveSet = `
{apiVersion: fitout.cluster.x-k8s.io/v1alpha1, kind: AddonSet, metadata: {name: base, namespace: prod}, spec: {clusters: {selector: {matchLabels: {env: prod}}}, addons: [{name: olm}]}}
---
`
	liveOthers = `
{apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, metadata: {name: bare, namespace: dev}, spec: {paused: false}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: tenant}, rules: [{apiGroups: [cluster.x-k8s.io, fitout.cluster.x-k8s.io], resources: ["*"], verbs: [get, list]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: tenant}, roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: tenant}, subjects: [{kind: User, name: tenant}]}
`
)

// management is an API server on which the test writes what a manager would.
type management struct {
	*WithT
	t      *testing.T
	server *lab.Server
}

// run wants an exit code and texts in the output, which it returns.
func (m management) run(code int, stdin, command string, texts ...string) string {
	m.t.Helper()
	var out strings.Builder
	name, rest, _ := strings.Cut(command, " ")
	args := append([]string{name, "--kubeconfig", m.server.Kubeconfig}, strings.Fields(rest)...)
	m.Expect(cli.Run(args, strings.NewReader(stdin), &out, &out)).To(Equal(code), "%s:\n%s", command, &out)
	for _, text := range texts {
		m.Expect(out.String()).To(ContainSubstring(text), command)
	}
	return out.String()
}

// runOldBuiltin records olm as ready on prod/eu-1, at a form of the built-in that an earlier fitout carried.
func (m management) runOldBuiltin() {
	ctx, c := m.t.Context(), m.server.Client
	rev, err := revision.New("prod", revision.Content{Entry: v1alpha1.Entry{Name: "olm"}, Builtin: "olm@earlier", Addon: v1alpha1.AddonSpec{
		Steps: []v1alpha1.Step{{Name: "main", Manifests: []v1alpha1.ManifestSource{{Inline: "{apiVersion: v1, kind: ServiceAccount, metadata: {name: olm}}"}}}},
	}})
	m.Expect(err).NotTo(HaveOccurred())
	m.Expect(store.New(c, c).Save(ctx, rev)).To(Succeed())
	set := &v1alpha1.AddonSet{}
	m.Expect(c.Get(ctx, client.ObjectKey{Namespace: "prod", Name: "base"}, set)).To(Succeed())
	set.Status = v1alpha1.AddonSetStatus{ObservedGeneration: set.Generation, Addons: []v1alpha1.EntryStatus{{Name: "olm", Revision: rev.Name}}}
	m.Expect(c.Status().Update(ctx, set)).To(Succeed())
	record := &v1alpha1.ClusterAddons{ObjectMeta: metav1.ObjectMeta{Namespace: "prod", Name: "eu-1"}, Spec: v1alpha1.ClusterAddonsSpec{Addons: []v1alpha1.Assignment{{
		Name: "olm", Set: "prod/base", Installed: true, Target: v1alpha1.Target{Revision: rev.Name, RevisionNamespace: "prod"},
		Releases: []v1alpha1.Release{{Step: "main", Name: "olm-main", Namespace: "default", Objects: []string{"v1 ServiceAccount default/olm"}}},
	}}}}
	m.Expect(c.Create(ctx, record)).To(Succeed())
	record.Status = v1alpha1.ClusterAddonsStatus{
		ObservedGeneration: record.Generation, Sets: []string{"prod/base"}, FleetCluster: "fleet-default/c-1",
		Conditions: []metav1.Condition{{Type: v1alpha1.ConditionReady, Status: metav1.ConditionTrue, Reason: v1alpha1.ReasonReady, LastTransitionTime: metav1.Now()}},
		Addons:     []v1alpha1.AddonStatus{{Name: "olm", Set: "prod/base", State: v1alpha1.StateReady}},
	}
	m.Expect(c.Status().Update(ctx, record)).To(Succeed())
}

func TestStatusAndDiffOnAnAPIServer(t *testing.T) {
	m := management{NewWithT(t), t, testenv.Start(t, testenv.Fitout(), testenv.CAPI("v1beta2"))}
	t.Setenv("XDG_CACHE_HOME", t.TempDir()) // only now, or the lab would fetch its programs again
	m.Expect(m.server.Apply(t.Context(), "prod", []byte(liveCluster+liveSet+liveOthers))).To(Succeed())

	m.run(1, "", "status prod/eu-1", "no manager has acted on the latest change of AddonSet prod/base")
	m.run(1, "", "status -n prod --wait --timeout 50ms", "waiting: ", "not ready after 50ms")
	m.runOldBuiltin()
	m.run(0, "", "status prod/eu-1 --wait", "Cluster prod/eu-1: Ready, 1/1")
	m.run(0, "", "status eu-1 -n prod --as tenant")
	m.run(2, "", "status -A --as tenant", "forbidden")
	m.Expect(m.run(0, "", "status -A")).To(Equal(`CLUSTER     STATE        READY   OLM
prod/eu-1   Ready        1/1     Ready
dev/bare    Unselected   0/0     -

Clusters: 1 ready, 1 that no set selects.
`))
	m.Expect(m.run(0, "", "status -A -l env=prod -o json", `"ready": true`)).NotTo(ContainSubstring("bare"))
	m.Expect(strings.Count(m.run(0, "", "status -A --watch --timeout 1500ms"), "CLUSTER")).To(Equal(1))
	m.run(1, "", "status dev/bare", "prod/base does not match: the selector wants env=prod")
	m.run(1, "", "status -o json", `"clusters": []`, "-A looks in all")
	m.run(2, "", "status eu-1", "did you mean prod/eu-1?")
	var completed strings.Builder
	cli.Run([]string{"__complete", "status", "--kubeconfig", m.server.Kubeconfig, "pr"}, nil, &completed, &strings.Builder{})
	m.Expect(completed.String()).To(Equal("prod/eu-1\n:4\n"))

	// The set stays on its frozen built-in until it accepts this binary's, which needs a Kubernetes version.
	m.run(0, liveCluster+liveSet, "diff --live --to -", "No changes on 2 clusters")
	accepting := strings.Replace(liveSet, "namespace: prod", `namespace: prod, annotations: {`+v1alpha1.AcceptAnnotation+`: "`+revision.BuiltinID("olm")+`"}`, 1)
	m.run(2, accepting, "diff --live --to - --mirror "+t.TempDir(), "error: olm on prod/eu-1")
	// A label goes when the file's writer set it, and stays when someone else did.
	unlabelled := strings.Replace(liveCluster, "env: prod, ", "", 1)
	m.run(1, unlabelled, "diff --live --to - -o json", `"removal": "Kept"`, `"namespace": "fleet-default"`)
	m.Expect(m.server.Apply(t.Context(), "prod", []byte(unlabelled))).To(Succeed())
	cluster := &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "cluster.x-k8s.io/v1beta2", Kind: "Cluster"}, ObjectMeta: metav1.ObjectMeta{Namespace: "prod", Name: "eu-1"}}
	m.Expect(m.server.Client.Patch(t.Context(), cluster, client.RawPatch("application/merge-patch+json", []byte(`{"metadata":{"labels":{"env":"prod"}}}`)), client.FieldOwner("kubectl-label"))).To(Succeed())
	m.run(0, unlabelled, "diff --live --to -")
	m.run(2, liveSet, "diff --live --to - -n prod --as tenant", "needs to get Secrets in namespace prod")
	m.planUpgrades()
	m.switchCAAPFOff()
}

func (m management) switchCAAPFOff() {
	const finalizer = "fleet.addons.cluster.x-k8s.io"
	ctx, c := m.t.Context(), m.server.Client
	m.Expect(m.server.Apply(ctx, "old", []byte(`---
{apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, metadata: {name: a, finalizers: [example.com/other, `+finalizer+`]}, spec: {topology: {classRef: {name: aws}, version: v1.34.0}}}
---
{apiVersion: cluster.x-k8s.io/v1beta2, kind: ClusterClass, metadata: {name: aws, finalizers: [`+finalizer+`]},
 spec: {infrastructure: {templateRef: {apiVersion: a.io/v1, kind: A, name: a}}, controlPlane: {templateRef: {apiVersion: a.io/v1, kind: A, name: a}}}}`))).To(Succeed())
	m.run(1, "", "status -n old", finalizer+" blocks the deletion of Cluster old/a, ClusterClass old/aws")
	m.run(1, "", "status old/a", "kubectl patch clusters.cluster.x-k8s.io -n old a", "kubectl patch clusterclasses.cluster.x-k8s.io -n old aws")

	testenv.Install(m.t, m.server, func(context.Context) ([]*lab.CRD, error) {
		crds := lab.ProviderCRDs("addons.cluster.x-k8s.io/v1alpha1", "FleetAddonConfig")
		crds[0].Spec.Scope = "Cluster"
		return crds, nil
	})
	m.run(1, "", "status old/a -o json", `"finalizer": "`+finalizer)
	m.Expect(m.server.Apply(ctx, "old", []byte(`{apiVersion: addons.cluster.x-k8s.io/v1alpha1, kind: FleetAddonConfig, metadata: {name: fleet-addon-config}}`))).To(Succeed())
	m.Expect(m.run(1, "", "status old/a")).NotTo(ContainSubstring(finalizer))

	cluster := &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "cluster.x-k8s.io/v1beta2", Kind: "Cluster"}, ObjectMeta: metav1.ObjectMeta{Namespace: "old", Name: "a"}}
	m.Expect(c.Delete(ctx, cluster)).To(Succeed())
	_, patch, _ := strings.Cut(m.run(1, "", "status old/a", "the deletion waits for CAAPF's finalizer"), "--type json -p ")
	m.Expect(c.Patch(ctx, cluster, client.RawPatch("application/json-patch+json", []byte(strings.Trim(patch, "'\n"))))).To(Succeed())
	m.Expect(cluster.GetFinalizers()).To(ConsistOf("example.com/other"))
}
