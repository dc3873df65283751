//go:build e2e

package packaging

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/google/cel-go/cel"
	. "github.com/onsi/gomega"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/apiserver/pkg/cel/environment"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/e2e/lab"
	"github.com/fitout-dev/fitout/e2e/rig"
	"github.com/fitout-dev/fitout/internal/test/testenv"
)

const (
	coreAPI  = "cluster.x-k8s.io/v1beta2"
	planeAPI = "controlplane.cluster.x-k8s.io/v1beta2"
	infraAPI = "infrastructure.cluster.x-k8s.io/v1beta1"
	otherAPI = "planes.example.com/v1"
	allow    = `"metadata": {"annotations": {"` + v1alpha1.AllowKubernetesAnnotation + `": %q}}, `
)

// bothClusterAPIs serves Cluster as v1beta1 too. The version is at the same path in both, so nothing need convert.
func bothClusterAPIs(ctx context.Context) ([]*lab.CRD, error) {
	crds, err := lab.CAPICRDs(ctx, "v1beta2", "Cluster")
	if err == nil {
		older := crds[0].Spec.Versions[0]
		older.Name, older.Storage = "v1beta1", false
		crds[0].Spec.Versions = append(crds[0].Spec.Versions, older)
	}
	return crds, err
}

func limit(addon, minor string, action v1alpha1.KubernetesUpgrades) v1alpha1.UpgradeLimit {
	return v1alpha1.UpgradeLimit{Addon: addon, Kubernetes: minor, Reason: v1alpha1.LimitNoVersion, Message: addon + " stops at " + minor, Action: action}
}

// gated is an API server with the gate and no manager, on which the test writes the statuses.
type gated struct {
	t      *testing.T
	server *lab.Server
}

func (g gated) record(name string, gate *v1alpha1.UpgradeGate) {
	record := &v1alpha1.ClusterAddons{ObjectMeta: metav1.ObjectMeta{Namespace: "prod", Name: name}}
	must(g.t, g.server.Client.Create(g.t.Context(), record))
	record.Status.UpgradeGate = gate
	must(g.t, g.server.Client.Status().Update(g.t.Context(), record))
}

func (g gated) create(apiVersion, kind, key, metadata, spec string) *unstructured.Unstructured {
	text := fmt.Appendf(nil, "---\n{apiVersion: %s, kind: %s, metadata: {name: %s, %s}, spec: {%s}}", apiVersion, kind, rig.Key(key).Name, metadata, spec)
	must(g.t, g.server.Apply(g.t.Context(), rig.Key(key).Namespace, text))
	return rig.Object(apiVersion, kind, key)
}

func (g gated) cluster(key, version string) *unstructured.Unstructured {
	return g.create(coreAPI, "Cluster", key, "", "topology: {classRef: {name: class}, version: "+version+"}")
}

func (g gated) try(object *unstructured.Unstructured, patch string) string {
	return rig.TryPatch(g.t.Context(), g.server, object.DeepCopy(), "{"+patch+"}", client.DryRunAll)
}

func topology(version string) string { return `"spec": {"topology": {"version": "` + version + `"}}` }

func TestTheGate(t *testing.T) {
	t.Parallel()
	g := gated{t, testenv.Start(t, testenv.Fitout(), bothClusterAPIs, testenv.Provider(otherAPI, "Plane"),
		testenv.Provider(planeAPI, "KubeadmControlPlane", "RKE2ControlPlane", "KThreesControlPlane", "K0sControlPlane", "AWSManagedControlPlane", "ROSAControlPlane"),
		testenv.Provider(infraAPI, "AzureManagedControlPlane", "AzureASOManagedControlPlane", "GCPManagedControlPlane", "VCluster"))}
	must(t, rig.InstallGate(t.Context(), newShell(t, nil).helm, g.server, "--set", "upgradeGate.extraControlPlanes={planes.planes.example.com}"))
	must(t, g.server.EnsureNamespace(t.Context(), "prod"))

	denied := []v1alpha1.UpgradeLimit{limit("cni", "1.36", v1alpha1.KubernetesUpgradesDeny)}
	g.record("mixed", &v1alpha1.UpgradeGate{Limits: []v1alpha1.UpgradeLimit{limit("logs", "1.35", v1alpha1.KubernetesUpgradesWarn), denied[0]}})
	var many []v1alpha1.UpgradeLimit
	for i := range 64 {
		many = append(many, limit(fmt.Sprintf("an-add-on-with-a-rather-long-name-%d", i), "1.35", v1alpha1.KubernetesUpgradesDeny))
	}
	for name, limits := range map[string][]v1alpha1.UpgradeLimit{"ahead": denied, "many": many, "garbled": {limit("cni", "soon", v1alpha1.KubernetesUpgradesDeny)}} {
		g.record(name, &v1alpha1.UpgradeGate{Limits: limits})
	}
	g.record("free", nil)
	mixed, ahead := g.cluster("prod/mixed", "v1.34.3"), g.cluster("prod/ahead", "v1.37.0")
	plane := func(apiVersion, kind, name, metadata, spec, allowed string) *unstructured.Unstructured {
		g.record("of-"+name, &v1alpha1.UpgradeGate{Limits: denied, ControlPlane: kind + "/" + name, Allowed: allowed})
		return g.create(apiVersion, kind, "prod/"+name, metadata, spec)
	}
	kubeadm := plane(planeAPI, "KubeadmControlPlane", "kubeadm", "", "version: v1.35.1", "")
	const to136, restore = `"spec": {"version": "v1.36.0"}`, `"metadata": {"labels": {"velero.io/restore-name": "monday"}}, `
	passes, refused := BeEmpty(), And(HavePrefix("refused: "), ContainSubstring("denied request: cni cannot follow"))

	cases := map[string]struct {
		object *unstructured.Unstructured
		patch  string
		want   OmegaMatcher
	}{
		"a Warn set's limit": {mixed, topology("v1.35.0"), And(HavePrefix("warned: "), HaveSuffix(": logs cannot follow Cluster prod/mixed to Kubernetes 1.35: logs stops at 1.35"))},
		"a Deny set's limit": {mixed, topology("v1.36.0"), ContainSubstring("denied request: cni cannot follow Cluster prod/mixed to Kubernetes 1.36: cni stops at 1.36. " +
			"To upgrade regardless, annotate the Cluster with " + v1alpha1.AllowKubernetesAnnotation + "=1.36\nwarned: ")},
		"a jump past it":             {mixed, topology("v1.100.0"), refused},
		"the older API":              {rig.Object("cluster.x-k8s.io/v1beta1", "Cluster", "prod/mixed"), topology("v1.36.0"), refused},
		"many add-ons":               {g.cluster("prod/many", "v1.34.3"), topology("v1.35.0"), And(ContainSubstring("name-63 cannot follow"), HaveSuffix("=1.35"))},
		"a patch release":            {mixed, topology("v1.34.9"), passes},
		"another edit":               {mixed, `"spec": {"paused": true}`, passes},
		"an override":                {mixed, fmt.Sprintf(allow, "1.36") + topology("v1.36.0"), passes},
		"an override as a version":   {mixed, fmt.Sprintf(allow, "v1.37.1") + topology("v1.36.0"), passes},
		"an override that is spent":  {mixed, fmt.Sprintf(allow, "1.36") + topology("v1.37.0"), refused},
		"an override that is a word": {mixed, fmt.Sprintf(allow, "true") + topology("v1.36.0"), refused},
		"a restore over it":          {mixed, restore + topology("v1.36.0"), passes},
		"an upgrade after a restore": {g.create(coreAPI, "Cluster", "prod/of-kubeadm", "labels: {velero.io/restore-name: monday}", "topology: {classRef: {name: class}, version: v1.35.0}"), topology("v1.36.0"), refused},
		"past the limit, an edit":    {ahead, `"metadata": {"labels": {"a": "b"}}`, passes},
		"past the limit, a patch":    {ahead, topology("v1.37.1"), passes},
		"past the limit, a fall":     {ahead, topology("v1.36.0"), passes},
		"past the limit, a rise":     {ahead, topology("v1.38.0"), refused},
		"no limit":                   {g.cluster("prod/free", "v1.34.3"), topology("v1.36.0"), passes},
		"no ClusterAddons":           {g.cluster("prod/unknown", "v1.34.3"), topology("v1.36.0"), passes},
		"none in its namespace":      {g.cluster("dev/mixed", "v1.34.3"), topology("v1.36.0"), passes},
		"an evaluation error":        {g.cluster("prod/garbled", "v1.34.3"), topology("v1.36.0"), passes},

		"kubeadm":                     {kubeadm, to136, And(refused, ContainSubstring("Cluster prod/of-kubeadm"), ContainSubstring("annotate the KubeadmControlPlane"))},
		"kubeadm, another edit":       {kubeadm, `"spec": {"replicas": 3}`, passes},
		"kubeadm, its own override":   {kubeadm, fmt.Sprintf(allow, "1.36") + to136, passes},
		"kubeadm, its Cluster's":      {plane(planeAPI, "KubeadmControlPlane", "allowed", "", "version: v1.35.1", "1.36"), to136, passes},
		"kubeadm, taken into a class": {plane(planeAPI, "KubeadmControlPlane", "owned", `labels: {topology.cluster.x-k8s.io/owned: ""}`, "version: v1.35.1", ""), to136, passes},
		"named like a Cluster":        {g.create(planeAPI, "KubeadmControlPlane", "prod/mixed", "", "version: v1.35.1"), to136, passes},
		"named like another kind":     {g.create(planeAPI, "RKE2ControlPlane", "prod/kubeadm", "", "version: v1.35.1"), to136, passes},
		"RKE2":                        {plane(planeAPI, "RKE2ControlPlane", "rke2", "", "version: v1.35.1+rke2r1", ""), `"spec": {"version": "v1.36.0+rke2r1"}`, refused},
		"older RKE2":                  {plane(planeAPI, "RKE2ControlPlane", "older", "", `version: "", agentConfig: {version: v1.35.1+rke2r1}`, ""), `"spec": {"agentConfig": {"version": "v1.36.0+rke2r1"}}`, refused},
		"k3s":                         {plane(planeAPI, "KThreesControlPlane", "k3s", "", "version: v1.35.1+k3s1", ""), `"spec": {"version": "v1.36.0+k3s1"}`, refused},
		"k0s":                         {plane(planeAPI, "K0sControlPlane", "k0s", "", "version: v1.35.1+k0s.0", ""), `"spec": {"version": "v1.36.0-k0s.0"}`, refused},
		"EKS, from its default":       {plane(planeAPI, "AWSManagedControlPlane", "eks", "", "region: eu-west-1", ""), `"spec": {"version": "1.36"}`, refused},
		"OpenShift's numbers":         {plane(planeAPI, "ROSAControlPlane", "rosa", "", "version: 4.35.1", ""), `"spec": {"version": "4.41.36"}`, passes},
		"AKS":                         {plane(infraAPI, "AzureManagedControlPlane", "aks", "", "version: v1.35.1", ""), to136, refused},
		"AKS through ASO":             {plane(infraAPI, "AzureASOManagedControlPlane", "aso", "", "version: v1.35.1", ""), to136, refused},
		"GKE":                         {plane(infraAPI, "GCPManagedControlPlane", "gke", "", "controlPlaneVersion: latest", ""), `"spec": {"controlPlaneVersion": "1.36.1-gke.100"}`, refused},
		"vcluster":                    {plane(infraAPI, "VCluster", "virtual", "", "kubernetesVersion: 1.35.0", ""), `"spec": {"kubernetesVersion": "1.36.0"}`, refused},
		"an extra kind":               {plane(otherAPI, "Plane", "extra", "", "version: v1.35.1", ""), to136, refused},
	}
	// Params arrive in order, so once the last is in force, a case that passes does so on its merits.
	g.record("last", &v1alpha1.UpgradeGate{Limits: []v1alpha1.UpgradeLimit{limit("logs", "1.35", v1alpha1.KubernetesUpgradesWarn), denied[0]}})
	last := g.cluster("prod/last", "v1.34.3")
	tryLast := func() string { return g.try(last, topology("v1.36.0")) }
	NewWithT(t).Eventually(tryLast, "1m", "100ms").Should(And(refused, ContainSubstring("warned: ")))
	for name, c := range cases {
		t.Run(name, func(t *testing.T) { NewWithT(t).Expect(g.try(c.object, c.patch)).To(c.want) })
	}

	t.Run("a create, as in a restore or a move", func(t *testing.T) {
		must(t, g.server.Client.Delete(t.Context(), ahead))
		gated{t, g.server}.cluster("prod/ahead", "v1.38.0")
	})
	t.Run("without the CRD", func(t *testing.T) {
		must(t, g.server.Client.Delete(t.Context(), rig.Object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "clusteraddons."+v1alpha1.GroupVersion.Group)))
		NewWithT(t).Eventually(tryLast, "1m", "100ms").Should(passes)
		// A kind that the server has never had is what a first install meets.
		for _, name := range []string{"fitout-upgrade-warn", "fitout-upgrade-deny"} {
			policy := rig.Object("admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicy", name)
			NewWithT(t).Expect(rig.TryPatch(t.Context(), g.server, policy, `{"spec": {"paramKind": {"kind": "Absent"}}}`)).To(BeEmpty())
		}
		NewWithT(t).Consistently(tryLast, "2500ms", "250ms").Should(passes)
	})
}

// gateOn describes the policies and bindings that a server has.
func gateOn(t *testing.T, server *lab.Server) []string {
	var policies admissionv1.ValidatingAdmissionPolicyList
	var bindings admissionv1.ValidatingAdmissionPolicyBindingList
	must(t, server.Client.List(t.Context(), &policies))
	must(t, server.Client.List(t.Context(), &bindings))
	return describeGate(policies.Items, bindings.Items)
}

func describeGate(policies []admissionv1.ValidatingAdmissionPolicy, bindings []admissionv1.ValidatingAdmissionPolicyBinding) (lines []string) {
	for _, p := range policies {
		lines = append(lines, fmt.Sprint(p.Name, p.Spec.MatchConditions, p.Spec.Variables, p.Spec.Validations[0].Expression, p.Spec.Validations[0].MessageExpression))
	}
	for _, b := range bindings {
		lines = append(lines, fmt.Sprint(b.Name, b.Spec.PolicyName, b.Spec.ValidationActions))
	}
	return lines
}

// expectGate wants the gate as the chart has it. An installer that substitutes text could change an expression.
func expectGate(t *testing.T, server *lab.Server) {
	sh := newShell(t, nil)
	text := sh.run(sh.helm, "template", "fitout", chart)
	want := describeGate(ofKind[admissionv1.ValidatingAdmissionPolicy](t, text, "ValidatingAdmissionPolicy"),
		ofKind[admissionv1.ValidatingAdmissionPolicyBinding](t, text, "ValidatingAdmissionPolicyBinding"))
	NewWithT(t).Expect(gateOn(t, server)).To(And(HaveLen(6), ConsistOf(want)))
}

func TestTheGateCompilesOnTheOldestKubernetes(t *testing.T) {
	g, sh := NewWithT(t), newShell(t, nil)
	var variables []cel.EnvOption
	for _, name := range []string{"object", "oldObject", "params", "request", "variables"} {
		variables = append(variables, cel.Variable(name, cel.DynType))
	}
	// An API server takes in a new expression only what the minor before it has.
	env, err := environment.MustBaseEnvSet(version.MajorMinor(1, 29)).NewExpressionsEnv().Extend(variables...)
	must(t, err)
	policies := ofKind[admissionv1.ValidatingAdmissionPolicy](t, sh.run(sh.helm, "template", "fitout", chart), "ValidatingAdmissionPolicy")
	g.Expect(policies).To(HaveLen(2))
	for _, policy := range policies {
		expressions := []string{policy.Spec.MatchConditions[0].Expression, policy.Spec.Validations[0].Expression, policy.Spec.Validations[0].MessageExpression}
		for _, variable := range policy.Spec.Variables {
			expressions = append(expressions, variable.Expression)
		}
		for _, expression := range expressions {
			_, issues := env.Compile(expression)
			g.Expect(issues.Err()).To(Succeed())
			g.Expect(strings.ContainsAny(expression, `$\`)).To(BeFalse(), "clusterctl would change %s", expression)
		}
	}
	g.Expect(sh.run(sh.helm, "template", "fitout", chart, "--set", "upgradeGate=null")).To(ContainSubstring("ValidatingAdmissionPolicy"))
	g.Expect(sh.run(sh.helm, "template", "fitout", chart, "--set", "upgradeGate.enabled=false")).NotTo(ContainSubstring("ValidatingAdmissionPolicy"))
}
