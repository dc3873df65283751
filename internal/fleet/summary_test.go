package fleet

import (
	"bufio"
	"io"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/tidwall/gjson"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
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

func documentOf(t *testing.T, object *unstructured.Unstructured) document {
	text, err := object.MarshalJSON()
	NewWithT(t).Expect(err).To(Succeed())
	return document{gjson.ParseBytes(text)}
}

func TestWrittenSummaries(t *testing.T) {
	g := NewWithT(t)
	delivery := mustBuild(t, inRepository, "version: v1, valuesFrom: [{secret: values}]", nil)
	object := unstructuredOf(t, delivery.Object)
	var written Written
	// next is the summary after a write, given the one before.
	next := func(generation int64) Written {
		object.SetGeneration(generation)
		written = summarizeWritten(documentOf(t, object), written)
		return written
	}
	first := next(1)
	g.Expect([]string{written.Addon, written.Step, written.Version, written.Cluster.String(), string(written.ClusterUID), written.ValuesSecret}).
		To(Equal([]string{"a", "s", "v1", "default/c", "uid", delivery.Object.Spec.Helm.ValuesFrom[0].SecretKeyRef.Name}))
	g.Expect(next(1)).To(Equal(first))

	g.Expect(unstructured.SetNestedField(object.Object, true, "spec", "paused")).To(Succeed())
	g.Expect(next(2)).To(And(HaveField("Paused", true), HaveField("Edited", false)))
	g.Expect(next(2).Paused).To(BeTrue())
	g.Expect(unstructured.SetNestedField(object.Object, false, "spec", "keepResources")).To(Succeed())
	object.SetUID("created anew")
	g.Expect(next(2).Edited).To(BeTrue())
	g.Expect(next(2).Edited).To(BeTrue())
	object.SetLabels(map[string]string{helmOwnerLabel: "app"})
	g.Expect(next(2)).To(And(HaveField("Derived", true), HaveField("Edited", false)))
}

func TestWatchEvents(t *testing.T) {
	g := NewWithT(t)
	stream := events{convert: func(d document) runtime.Object { return d.parse("spec", "managedFields") }, lines: bufio.NewReader(strings.NewReader(
		`{"type":"ADDED","object":{"metadata":{"generation":2,"managedFields":[]},"spec":{"a":"}\n"},"status":{"spec":1.5}}}
{"type":"ERROR","object":{"apiVersion":"v1","kind":"Status","status":"Failure","reason":"Expired","code":410}}
{"type":"ADDED","object":{"metadata":
{"type":"ADDED","object":{}`))}
	kind, object, err := stream.Decode()
	g.Expect([]any{kind, err}).To(HaveExactElements(watch.Added, BeNil()))
	g.Expect(object).To(HaveField("Object", map[string]any{"metadata": map[string]any{"generation": int64(2)}, "status": map[string]any{"spec": 1.5}}))
	_, object, _ = stream.Decode()
	g.Expect(apierrors.IsResourceExpired(apierrors.FromObject(object))).To(BeTrue())
	_, _, err = stream.Decode()
	g.Expect(err).To(MatchError(ContainSubstring("not an event")))
	_, _, err = stream.Decode()
	g.Expect(err).To(MatchError(io.EOF), "a line that is cut off is no event")
}
