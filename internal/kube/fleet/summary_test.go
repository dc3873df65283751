package fleet

import (
	"bytes"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	fleetapi "github.com/rancher/fleet/pkg/apis/fleet.cattle.io/v1alpha1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/fitout-dev/fitout/internal/test/fixture"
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
		"missing, unmarked and unlisted": {status: applied + "ready: true, resourceCounts: {missing: 5}, modifiedStatus: [" +
			"{apiVersion: v1, kind: Pod, name: gone, missing: true}, {apiVersion: v1, kind: Pod, name: unmarked, missing: true, exist: true}]",
			want: Deployment{Applied: true, Ready: true, Drifted: "Pod gone\nPod unmarked", Missing: "v1 Pod gone", Unlisted: 3}},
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
			g.Expect(summarizeDeployment(readAs[liveDeployment](t, object))).To(Equal(c.want))
		})
	}
}

// readAs reads an object as a watch does.
func readAs[O any](t *testing.T, object *unstructured.Unstructured) *O {
	text, err := object.MarshalJSON()
	NewWithT(t).Expect(err).To(Succeed())
	return parse[O](text)
}

func TestWrittenSummaries(t *testing.T) {
	g := NewWithT(t)
	delivery := mustBuild(t, inRepository, "version: v1, valuesFrom: [{secret: values}]", nil)
	object := unstructuredOf(t, delivery.Object)
	var written Written
	// next is the summary after a write.
	next := func(generation int64) Written {
		object.SetGeneration(generation)
		written = summarizeWritten(readAs[liveObject](t, object))
		return written
	}
	first := next(1)
	g.Expect([]string{written.Addon, written.Step, written.Version, written.Cluster.String(), string(written.ClusterUID), written.ValuesSecret}).
		To(Equal([]string{"a", "s", "v1", "default/c", "uid", delivery.Object.Spec.Helm.ValuesFrom[0].SecretKeyRef.Name}))
	g.Expect([]string{written.Revision, written.Release, written.ReleaseNamespace, written.ValuesSecret, "values.yaml"}).To(And(
		Equal([]string{object.GetLabels()["fitout.cluster.x-k8s.io/revision"], delivery.Object.Spec.Helm.ReleaseName, delivery.Object.Spec.DefaultNamespace, delivery.Secret, delivery.Key}),
		Not(ContainElement(""))))
	g.Expect(next(1)).To(Equal(first))

	g.Expect(unstructured.SetNestedField(object.Object, true, "spec", "paused")).To(Succeed())
	g.Expect(next(2)).To(And(HaveField("Paused", true), HaveField("Edited", false)))
	g.Expect(next(2).Paused).To(BeTrue())
	g.Expect(unstructured.SetNestedField(object.Object, false, "spec", "keepResources")).To(Succeed())
	object.SetUID("created anew")
	g.Expect(next(2).Edited).To(BeTrue())
	g.Expect(next(2).Edited).To(BeTrue())
	object.SetLabels(map[string]string{fleetapi.HelmAppLabel: "app"})
	g.Expect(next(2)).To(And(HaveField("Derived", true), HaveField("Edited", false)))
}

func TestValuesOfAnyKindReadAsUnedited(t *testing.T) {
	object := mustBuild(t, inRepository, "", nil).Object
	object.Spec.Helm.Values = map[string]any{"large": []any{int64(1<<53 + 1)}, "part": 0.1, "text": "<\u2028>", "empty": map[string]any{}, "none": nil}
	object.Annotations[specAnnotation], _ = object.Spec.digest()
	NewWithT(t).Expect(summarizeWritten(readAs[liveObject](t, unstructuredOf(t, object))).Edited).To(BeFalse())
}

// A watch reuses its buffer, and a list's is large.
func TestSummariesKeepNothingOfTheText(t *testing.T) {
	g := NewWithT(t)
	object := unstructuredOf(t, mustBuild(t, inRepository, "version: v1, valuesFrom: [{secret: values}]", nil).Object)
	object.Object["status"] = map[string]any{"namespace": "home", "conditions": []any{map[string]any{"type": "Accepted", "status": "False", "message": "no"}}}
	summaries := func(text []byte) []any {
		return []any{summarizeWritten(parse[liveObject](text)), summarizeDeployment(parse[liveDeployment](text)), summarizeCluster(parse[liveCluster](text))}
	}
	text, err := object.MarshalJSON()
	g.Expect(err).To(Succeed())
	got, want := summaries(text), summaries(bytes.Clone(text))
	clear(text)
	g.Expect(got).To(Equal(want))
}

func TestAnEditOfAFileShows(t *testing.T) {
	g := NewWithT(t)
	built := mustBuild(t, fixture.Step("s", fixture.ConfigMap("m", "")), "", nil).Object
	edited := func() bool { return summarizeWritten(readAs[liveObject](t, unstructuredOf(t, built))).Edited }
	g.Expect(edited()).To(BeFalse())
	built.Spec.Resources[0].Content += "#"
	g.Expect(edited()).To(BeTrue())
}

func TestClusterSummaries(t *testing.T) {
	cluster := summarizeCluster(parse[liveCluster]([]byte(`{"spec": {"agentNamespace": "own", "kubeConfigSecret": "secret"}, "status": {
		"namespace": "home", "agent": {"lastSeen": "2026-01-01T00:00:00Z"}, "conditions": [{"type": "Imported", "status": "False", "message": "no"}]}}`)))
	NewWithT(t).Expect([]string{cluster.AgentNamespace, cluster.KubeconfigSecret, cluster.Home, cluster.AgentLastSeen.UTC().Format(time.DateOnly), cluster.AgentProblem}).
		To(Equal([]string{"own", "secret", "home", "2026-01-01", "no"}))
}
