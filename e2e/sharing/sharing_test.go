//go:build e2e

// Package sharing takes a cluster with Fleet's real agent into shared Fleet objects, through its life there, and out again.
package sharing

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/e2e/lab"
	"github.com/fitout-dev/fitout/e2e/lab/faultproxy"
	"github.com/fitout-dev/fitout/e2e/rig"
)

const realKey, otherKey = "prod/real", "prod/other"

// content is the add-on. Its first step is too large for a cluster's entry, and its second differs by cluster.
type content struct {
	// extra names a ConfigMap of the first step, and value is in that of the second.
	extra, value string
	// entry has more fields of the set's entry, and clusters is the set's selector.
	entry, clusters string
}

func (c content) String() string {
	return fmt.Sprintf(`
apiVersion: v1
kind: ConfigMap
metadata: {name: app}
data:
  common.yaml: |
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: app}
    spec:
      selector: {matchLabels: {app: app}}
      template: {metadata: {labels: {app: app}}, spec: {containers: [{name: main, image: app}]}}
    ---
    {apiVersion: v1, kind: ConfigMap, metadata: {name: %s}, data: {padding: %s}}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: about}
data:
  about.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: about}
    data: {value: "{{ .Cluster.metadata.name }} {{ .Values.value }}"}
---
apiVersion: fitout.cluster.x-k8s.io/v1alpha1
kind: Addon
metadata: {name: app}
spec:
  namespace: default
  steps:
    - {name: common, manifests: [{configMap: app}]}
    - {name: about, manifests: [{configMap: about, template: true}]}
---
apiVersion: fitout.cluster.x-k8s.io/v1alpha1
kind: AddonSet
metadata: {name: base}
spec:
  clusters: {selector: {%s}}
  rollout: {maxInFlight: 100%%}
  addons: [{name: app, removalPolicy: Uninstall, values: {value: %s}, %s}]
`, c.extra, strings.Repeat("x", 5000), c.clusters, c.value, c.entry)
}

type world struct {
	*rig.Rig
	real  *lab.Workload
	proxy *faultproxy.Proxy
}

func start(t *testing.T) world {
	w := world{Rig: rig.Start(t, rig.Options{NoManager: true, NoMirror: true})}
	var err error
	w.proxy, err = faultproxy.Start(w.Management.Config, 1)
	w.Must(err)
	t.Cleanup(w.proxy.Close)
	w.Must(w.proxy.Kubeconfig(w.ManagerKubeconfig, w.ManagerKubeconfig))
	w.real = w.NewWorkload(lab.WorkloadOptions{Name: "real"})
	w.AddCluster(rig.Cluster{Key: realKey}, w.real)
	simulated, err := w.SimulateClusters(nil)
	w.Must(err)
	w.AddCluster(rig.Cluster{Key: otherKey, Labels: map[string]string{"stays": "yes"}}, nil)
	w.Must(simulated.Attach(t.Context(), rig.Key(otherKey)))
	simulated.Cluster(rig.Key(otherKey)).GiveNetwork()
	return w
}

func TestSharing(t *testing.T) {
	w := start(t)
	w.Share = false
	w.StartManager()
	w.Must(w.real.StartAgent(t.Context()))
	c := content{extra: "one", value: "first"}
	w.deliver(c)
	running := w.Get(w.real.Server, "apps/v1", "Deployment", "default/app")
	w.forbidTwoDeployments()

	t.Log("turning sharing on writes nothing")
	w.Manager.Stop()
	w.Share = true
	if writes := w.ManagerWrites(func() { w.StartManager(); time.Sleep(3 * time.Second) }, w.real); len(writes) > 0 {
		t.Fatalf("the manager wrote %v", writes)
	}

	t.Log("the next change moves both clusters, with the manager killed at each write")
	c.value = "second"
	w.Apply("prod", c.String())
	t.Logf("it was killed %d times", w.killUntil(func() bool { return w.isShared(realKey) && w.isShared(otherKey) }))
	w.deliver(c)
	if all := w.List(w.Management, rig.FleetAPI, "Bundle", client.HasLabels{v1alpha1.AddonLabel}); len(all) != 2 {
		t.Fatalf("there are %d Bundles, want one for each step", len(all))
	}

	t.Log("new content is another object, whose release prunes what the last had")
	c.extra = "two"
	w.deliver(c)
	w.AwaitGone(w.real.Server, rig.Object("v1", "ConfigMap", "default/one"))

	t.Log("a cluster that is paused keeps an edit, and holds no other back")
	c.entry = "overrides: [{clusterNames: [real], paused: true}]"
	w.Apply("prod", c.String())
	w.AwaitState(realKey, v1alpha1.StatePaused, "app")
	w.Patch(w.real.Server, rig.Object("v1", "ConfigMap", "default/about"), `{"data":{"value":"by hand"}}`)
	w.Consistently("the edit", 8*time.Second, func(context.Context) error { return w.shows("by hand") })
	if deployments := w.Deployments(otherKey); len(deployments) != 2 {
		t.Fatalf("the other cluster has %d BundleDeployments", len(deployments))
	}
	c.entry = ""
	w.deliver(c)

	t.Log("with sharing off, the next change moves them back")
	w.Manager.Stop()
	w.Share = false
	w.StartManager()
	c.value = "third"
	w.deliver(c)
	w.Eventually("the shared objects to go", func(context.Context) error {
		if left := w.List(w.Management, rig.FleetAPI, "Bundle", rig.Shared); len(left) > 0 {
			return errors.New(left[0].GetName() + " is left")
		}
		return nil
	})
	if now := w.Get(w.real.Server, "apps/v1", "Deployment", "default/app"); now.GetUID() != running.GetUID() || rig.Field(now, "spec") != rig.Field(running, "spec") {
		t.Fatalf("the Deployment would have restarted its pods:\n%v\n%v", running, now)
	}

	t.Log("one cluster is uninstalled from shared objects, and the other stays")
	w.Manager.Stop()
	w.Share = true
	w.StartManager()
	c.value = "fourth"
	w.deliver(c)
	stays := w.Deployments(otherKey)
	c.clusters = `matchLabels: {stays: "yes"}`
	w.Apply("prod", c.String())
	w.AwaitGone(w.real.Server, rig.Object("v1", "ConfigMap", "default/about"))
	w.AwaitGone(w.real.Server, running)
	for i, now := range w.Deployments(otherKey) {
		if now.GetUID() != stays[i].GetUID() || now.GetGeneration() != stays[i].GetGeneration() {
			t.Errorf("BundleDeployment %s of the other cluster has changed", now.GetName())
		}
	}
}

// deliver waits until both clusters are ready with the content.
func (w world) deliver(c content) {
	w.T.Helper()
	w.Apply("prod", c.String())
	w.Eventually("the value "+c.value, func(ctx context.Context) error {
		var set v1alpha1.AddonSet
		w.Must(w.Management.Client.Get(ctx, rig.Key("prod/base"), &set))
		if s := set.Status; s.ObservedGeneration != set.Generation || s.ReadyClusters != 2 || s.Addons[0].Phase != v1alpha1.RolloutComplete {
			return fmt.Errorf("the set says %+v", s)
		}
		extra := rig.Object("v1", "ConfigMap", "default/"+c.extra)
		return errors.Join(w.real.Client.Get(ctx, client.ObjectKeyFromObject(extra), extra), w.shows("real "+c.value))
	})
	if w.isShared(realKey) != w.Share {
		w.T.Fatalf("sharing is %t, and the cluster has %d Fleet objects of the other form", w.Share, len(w.FleetObjects(realKey)))
	}
}

func (w world) shows(value string) error {
	about := rig.Object("v1", "ConfigMap", "default/about")
	err := w.real.Client.Get(w.T.Context(), client.ObjectKeyFromObject(about), about)
	if got := rig.Field(about, "data.value"); err == nil && got != `"`+value+`"` {
		err = errors.New("the cluster has " + got)
	}
	return err
}

func (w world) isShared(cluster string) bool {
	var shared int
	for _, deployment := range w.Deployments(cluster) {
		if deployment.GetLabels()[v1alpha1.ClusterNameLabel] == "" {
			shared++
		}
	}
	return shared == 2
}

// killUntil kills the manager as soon as it has made a write, again and again.
func (w world) killUntil(done func() bool) (kills int) {
	for began := time.Now(); !done(); {
		if time.Since(began) > 5*time.Minute {
			w.T.Fatalf("the change is not done after %d kills", kills)
		}
		for before, end := w.proxy.Writes(), time.Now().Add(time.Second); time.Now().Before(end); time.Sleep(time.Millisecond) {
			if w.proxy.Writes() > before {
				time.Sleep(20 * time.Millisecond) // the count rises before the API server has the request
				w.Must(w.Manager.Restart())
				kills++
				break
			}
		}
	}
	return kills
}

// forbidTwoDeployments fails the test if a step ever has two BundleDeployments on a cluster: each would undo the other's work.
func (w world) forbidTwoDeployments() {
	list := &metav1.PartialObjectMetadataList{TypeMeta: metav1.TypeMeta{APIVersion: rig.FleetAPI, Kind: "BundleDeploymentList"}}
	events, err := w.Management.Client.Watch(w.T.Context(), list, client.HasLabels{v1alpha1.AddonLabel})
	w.Must(err)
	ended := make(chan struct{})
	w.T.Cleanup(func() { events.Stop(); <-ended })
	go func() {
		defer close(ended)
		var live []types.NamespacedName
		for event := range events.ResultChan() {
			deployment, ok := event.Object.(*metav1.PartialObjectMetadata)
			if !ok {
				continue
			}
			key := client.ObjectKeyFromObject(deployment)
			live = slices.DeleteFunc(live, func(other types.NamespacedName) bool { return other == key })
			if event.Type == watch.Deleted || deployment.DeletionTimestamp != nil {
				continue
			}
			for _, other := range live {
				if other.Namespace == key.Namespace && strings.Contains(other.Name, "-about-") == strings.Contains(key.Name, "-about-") {
					w.T.Errorf("%s exists beside %s", key, other.Name)
				}
			}
			live = append(live, key)
		}
	}()
}
