//go:build e2e

// Package migrate tests leaving ClusterResourceSets and HelmChartProxies, with their real controllers and Fleet's real agent.
package migrate

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/e2e/lab"
	"github.com/fitout-dev/fitout/e2e/rig"
	"github.com/fitout-dev/fitout/internal/cli/migrate"
)

const (
	// first has the real agent. second has a simulated one, and stays on the sets for most of the test.
	first, second = "prod/eu-1", "prod/eu-2"
	addonsAPI     = "addons.cluster.x-k8s.io/v1beta2"
	ccm           = "kube-system/aws-cloud-controller-manager"
	password      = "correct-horse"

	widgetCRD = `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]
---
apiVersion: example.com/v1
kind: Widget
metadata: {name: one, namespace: default}
spec: {size: 3}
`
	widgetServer = `apiVersion: v1
kind: Secret
metadata: {name: widgets, namespace: default}
stringData: {password: ` + password + `}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: widgets, namespace: default}
spec:
  selector: {matchLabels: {app: widgets}}
  template:
    metadata: {labels: {app: widgets}}
    spec: {containers: [{name: server, image: "example.com/widgets:1"}]}
`
)

var (
	allSets = []string{"crs-ccm", "crs-cni", "crs-csi", "widgets"}
	labels  = map[string]string{"cni": "calico", "ccm": "external", "csi": "external", "widgets": "yes"}
)

func widgetSet(server string) string {
	return fmt.Sprintf(`---
apiVersion: v1
kind: ConfigMap
metadata: {name: widget-crd, namespace: prod}
data: {crd: %q}
---
apiVersion: v1
kind: Secret
metadata: {name: widget-server, namespace: prod}
type: addons.cluster.x-k8s.io/resource-set
stringData: {server: %q}
---
apiVersion: addons.cluster.x-k8s.io/v1beta2
kind: ClusterResourceSet
metadata: {name: widgets, namespace: prod}
spec:
  strategy: Reconcile
  clusterSelector: {matchLabels: {widgets: "yes"}}
  resources: [{kind: ConfigMap, name: widget-crd}, {kind: Secret, name: widget-server}]
`, widgetCRD, server)
}

// world is two clusters that Turtles' three ApplyOnce sets and one Reconcile set have served.
type world struct {
	*rig.Rig
	one, two *lab.Workload
	// turtles is those three sets and their ConfigMaps.
	turtles []*unstructured.Unstructured
	objects []*unstructured.Unstructured
	// before is the first cluster as the sets left it.
	before snapshot
}

func (w *world) in(t *testing.T) *world {
	inner := *w
	inner.Rig = w.In(t)
	return &inner
}

func start(t *testing.T) *world {
	w := &world{Rig: rig.Start(t, rig.Options{Lab: lab.Options{CAPIManager: true}})}
	w.turtles, w.objects = w.TurtlesSets("prod")
	w.objects = append(w.objects, w.Decode(widgetCRD+"---\n"+widgetServer)...)
	w.one, w.two = w.NewWorkload(lab.WorkloadOptions{Name: "eu-1"}), w.NewWorkload(lab.WorkloadOptions{Name: "eu-2"})
	for key, workload := range map[string]*lab.Workload{first: w.one, second: w.two} {
		w.AddCluster(rig.Cluster{Key: key, Labels: labels}, nil)
		w.Must(workload.Attach(t.Context(), "prod", rig.Key(key).Name))
	}
	w.Apply("prod", w.Encode(w.turtles...)+widgetSet(widgetServer))
	_, err := w.SimulateAgents(func(cluster types.NamespacedName) bool { return cluster == rig.Key(second) }, nil)
	w.Must(err)
	w.Must(w.one.StartAgent(t.Context()))
	w.Eventually("the sets to apply their objects", func(ctx context.Context) error {
		for _, cluster := range []string{first, second} {
			binding := rig.Object(addonsAPI, "ClusterResourceSetBinding", cluster)
			if err := w.Management.Client.Get(ctx, rig.Key(cluster), binding); err != nil {
				return err
			}
			if entries := rig.Field(binding, "spec.bindings"); strings.Count(entries, `"applied":true`) != 5 {
				return fmt.Errorf("%s has %s", cluster, entries)
			}
		}
		return nil
	})
	w.before = w.snapshot(w.one)
	return w
}

// snapshot has each object's UID and pod template.
type snapshot map[string]string

func (w *world) live(on *lab.Workload, object *unstructured.Unstructured) *unstructured.Unstructured {
	w.T.Helper()
	return w.Get(on.Server, object.GetAPIVersion(), object.GetKind(), strings.TrimPrefix(client.ObjectKeyFromObject(object).String(), "/"))
}

func (w *world) snapshot(on *lab.Workload) snapshot {
	w.T.Helper()
	taken := snapshot{}
	for _, object := range w.objects {
		live := w.live(on, object)
		taken[live.GetKind()+" "+live.GetName()] = fmt.Sprint(live.GetUID(), live.GetDeletionTimestamp(), rig.Field(live, "spec.template"))
	}
	return taken
}

func (w *world) untouched() {
	w.T.Helper()
	if diff := cmp.Diff(w.before, w.snapshot(w.one)); diff != "" {
		w.T.Fatalf("a UID or a pod template changed (-before +now):\n%s", diff)
	}
}

// migrate runs the command, and wants that exit code.
func (w *world) migrate(code int, args ...string) migrate.Report {
	w.T.Helper()
	return w.report(code, w.Fitout("", w.command(args)...))
}

func (w *world) command(args []string) []string {
	return append([]string{"migrate", "-o", "json", "--timeout", "3m", "--mirror", w.Mirror.URL}, args...)
}

func (w *world) report(code int, output rig.Output) migrate.Report {
	w.T.Helper()
	var report migrate.Report
	if err := json.Unmarshal([]byte(output.Stdout), &report); err != nil || output.Code != code {
		w.T.Fatalf("want a report and exit code %d, got %d:\n%s\n%s", code, output.Code, output.Stderr, output.Stdout)
	}
	return report
}

// move finds a cluster's move from a set or to a built-in, and wants it in that state.
func (w *world) move(report migrate.Report, cluster, name string, state migrate.State) migrate.Move {
	w.T.Helper()
	for _, c := range report.Clusters {
		for _, move := range c.Moves {
			if c.Namespace+"/"+c.Name == cluster && (move.ResourceSet == name || move.ChartProxy == name || move.Builtin == name) {
				if move.State != state {
					w.T.Fatalf("%s on %s is %s, not %s: %s", name, cluster, move.State, state, move.Reason)
				}
				return move
			}
		}
	}
	w.T.Fatalf("the report has no %s on %s: %+v", name, cluster, report)
	return migrate.Move{}
}

func (w *world) contains(text string, parts ...string) {
	w.T.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			w.T.Errorf("%q is not in:\n%s", part, text)
		}
	}
}

// awaitField waits until a field's JSON holds the text.
func (w *world) awaitField(on *lab.Workload, object *unstructured.Unstructured, path, want string) {
	w.T.Helper()
	w.Eventually(fmt.Sprintf("%s of %s on %s to hold %s", path, object.GetName(), on.Name, want), func(context.Context) error {
		if got := rig.Field(w.live(on, object), path); !strings.Contains(got, want) {
			return fmt.Errorf("it is %s", got)
		}
		return nil
	})
}

func (w *world) setImage(on *lab.Workload, object *unstructured.Unstructured, image string) {
	w.T.Helper()
	patch := fmt.Appendf(nil, `[{"op":"replace","path":"/spec/template/spec/containers/0/image","value":%q}]`, image)
	w.Must(on.Client.Patch(w.T.Context(), object.DeepCopy(), client.RawPatch(types.JSONPatchType, patch)))
}

func (w *world) setEntry(set, entry string) {
	w.T.Helper()
	w.Patch(w.Management, rig.Object(v1alpha1.GroupVersion.String(), "AddonSet", "prod/"+set), `{"spec":{"addons":[`+entry+`]}}`)
}

// resourceSets wants exactly these, each as its name with "(paused)" after it if it is.
func (w *world) resourceSets(want ...string) {
	w.T.Helper()
	var got []string
	for _, set := range w.List(w.Management, addonsAPI, "ClusterResourceSet") {
		if _, paused := set.GetAnnotations()["cluster.x-k8s.io/paused"]; paused {
			set.SetName(set.GetName() + " (paused)")
		}
		got = append(got, set.GetName())
	}
	if !slices.Equal(got, want) {
		w.T.Fatalf("the ClusterResourceSets are %v, want %v", got, want)
	}
}

// watchCAPI returns a function that lists what Cluster API has written on a cluster since.
func (w *world) watchCAPI(on *lab.Workload) func() []lab.Write {
	mark := time.Now()
	return func() []lab.Write {
		writes, err := on.Writes(lab.KubeconfigSecretUser, mark)
		w.Must(err)
		return slices.DeleteFunc(writes, func(write lab.Write) bool { return !strings.Contains(write.UserAgent, "cluster.x-k8s.io") })
	}
}
