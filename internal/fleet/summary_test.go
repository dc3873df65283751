package fleet

import (
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"
)

func TestDeploymentSummaries(t *testing.T) {
	const applied = "appliedDeploymentID: new, "
	failed := func(condition string) string {
		return "conditions: [{type: " + condition + `, status: "False", message: "it\n broke"}]`
	}
	for name, c := range map[string]struct {
		staged, status string
		want           Deployment
	}{
		"no report yet":            {},
		"ready":                    {status: applied + "ready: true", want: Deployment{Applied: true, Ready: true}},
		"ready at earlier content": {status: "appliedDeploymentID: old, ready: true, modifiedStatus: [{kind: Pod, name: p}]"},
		"newer content is staged":  {staged: "newer", status: applied + "ready: true"},
		"the install failed":       {status: "appliedDeploymentID: old, " + failed("Deployed"), want: Deployment{Failure: "it broke"}},
		"failed, yet applied":      {status: applied + "ready: true, " + failed("Installed"), want: Deployment{Failure: "it broke"}},
		"an earlier failure":       {status: "appliedDeploymentID: old, " + failed("Installed")},
		"not monitored":            {status: applied + "ready: true, " + failed("Monitored"), want: Deployment{Applied: true, NotReady: "it broke"}},
		"an object is not ready": {status: applied + "nonReadyStatus: [{kind: Pod, namespace: x, name: p, summary: {message: [a, b]}}]",
			want: Deployment{Applied: true, NotReady: "Pod x/p is not ready: a; b"}},
		"drift, without its patch": {status: applied + "ready: true, modifiedStatus: [{kind: Secret, namespace: x, name: s, patch: hidden}, {kind: Node, name: m}]",
			want: Deployment{Applied: true, Ready: true, Drifted: "Secret x/s\nNode m"}},
	} {
		t.Run(name, func(t *testing.T) {
			g, object := NewWithT(t), &unstructured.Unstructured{}
			if c.staged == "" {
				c.staged = "new"
			}
			g.Expect(yaml.Unmarshal([]byte("{spec: {deploymentID: new, stagedDeploymentID: "+c.staged+"}, status: {"+c.status+"}}"), &object.Object)).To(Succeed())
			object.SetName("app")
			object.SetLabels(map[string]string{
				"fleet.cattle.io/bundle-namespace": "workspace", "fitout.cluster.x-k8s.io/target": "id",
				"fitout.cluster.x-k8s.io/cluster-namespace": "prod", "cluster.x-k8s.io/cluster-name": "c",
			})
			c.want.Namespace, c.want.Name, c.want.Target, c.want.Cluster = "workspace", "app", "id", types.NamespacedName{Namespace: "prod", Name: "c"}
			g.Expect(summarizeDeployment(object)).To(Equal(c.want))
		})
	}
}

func TestWrittenSummaries(t *testing.T) {
	g := NewWithT(t)
	delivery := mustBuild(t, inRepository, "version: v1, valuesFrom: [{secret: values}]", nil)
	object := unstructuredOf(t, delivery.Object)
	written := summarizeWritten(object)
	g.Expect([]string{written.Addon, written.Step, written.Version, written.Cluster.String(), string(written.ClusterUID), written.ValuesSecret}).
		To(Equal([]string{"a", "s", "v1", "default/c", "uid", delivery.Object.Spec.Helm.ValuesFrom[0].SecretKeyRef.Name}))

	g.Expect(unstructured.SetNestedField(object.Object, true, "spec", "paused")).To(Succeed())
	g.Expect(summarizeWritten(object)).To(And(HaveField("Paused", true), HaveField("Edited", false)))
	g.Expect(unstructured.SetNestedField(object.Object, false, "spec", "keepResources")).To(Succeed())
	g.Expect(summarizeWritten(object).Edited).To(BeTrue())
	object.SetLabels(map[string]string{helmOwnerLabel: "app"})
	g.Expect(summarizeWritten(object)).To(And(HaveField("Derived", true), HaveField("Edited", false)))
}
