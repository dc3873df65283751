package rig

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/e2e/lab"
	"github.com/fitout-dev/fitout/internal/core/tree"
)

// Key reads NAMESPACE/NAME, or a NAME with no namespace.
func Key(text string) types.NamespacedName {
	if namespace, name, ok := strings.Cut(text, "/"); ok {
		return types.NamespacedName{Namespace: namespace, Name: name}
	}
	return types.NamespacedName{Name: text}
}

// Cluster is an AWS kubeadm cluster as Cluster API's topology controller would leave it.
type Cluster struct {
	// Key is NAMESPACE/NAME.
	Key    string
	Labels map[string]string
	// Class, as NAMESPACE/NAME, is optional and need not exist.
	Class string
	// Version defaults to v1.34.3, Region to eu-west-1 and PodCIDR to 192.168.0.0/16. A PodCIDR of "none" leaves it out.
	Version, Region, PodCIDR string
}

// YAML is the Cluster, its AWSCluster and its KubeadmControlPlane.
func (c Cluster) YAML() string {
	key, version := Key(c.Key), cmp.Or(c.Version, "v1.34.3")
	labels, _ := json.Marshal(c.Labels) // strings always encode
	var more string
	if c.PodCIDR != "none" {
		more += fmt.Sprintf("  clusterNetwork: {pods: {cidrBlocks: [%q]}}\n", cmp.Or(c.PodCIDR, "192.168.0.0/16"))
	}
	if class := Key(c.Class); c.Class != "" {
		more += fmt.Sprintf("  topology: {classRef: {name: %s, namespace: %s}, version: %s}\n", class.Name, class.Namespace, version)
	}
	return fmt.Sprintf(`---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSCluster
metadata: {name: %[1]s, namespace: %[2]s}
spec: {region: %[3]s}
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: KubeadmControlPlane
metadata: {name: %[1]s, namespace: %[2]s}
spec: {version: %[4]s}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata: {name: %[1]s, namespace: %[2]s, labels: %[5]s}
spec:
  infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: AWSCluster, name: %[1]s}
  controlPlaneRef: {apiGroup: controlplane.cluster.x-k8s.io, kind: KubeadmControlPlane, name: %[1]s}
%[6]s`, key.Name, key.Namespace, cmp.Or(c.Region, "eu-west-1"), version, strings.Replace(string(labels), "null", "{}", 1), more)
}

// Apply writes YAML on the management cluster. Objects that name no namespace go in the given one.
func (r *Rig) Apply(namespace, text string) {
	r.T.Helper()
	r.Must(r.Management.Apply(r.T.Context(), namespace, []byte(text)))
}

// NewWorkload starts a workload API server. Its real agent is started apart, with StartAgent.
func (r *Rig) NewWorkload(options lab.WorkloadOptions) *lab.Workload {
	r.T.Helper()
	w, err := r.AddWorkload(r.T.Context(), options)
	r.Must(err)
	return w
}

// AddCluster creates a cluster whose kubeconfig leads to w, or that has none if w is nil.
// Clusters with simulated agents may share one w.
func (r *Rig) AddCluster(c Cluster, w *lab.Workload) {
	r.T.Helper()
	key := Key(c.Key)
	r.Apply(key.Namespace, c.YAML())
	if w != nil {
		r.Must(r.Management.WriteKubeconfigSecret(r.T.Context(), key.Namespace, key.Name, w.Server))
	}
}

// Object returns an object with only its identity set. key is NAMESPACE/NAME or NAME.
func Object(apiVersion, kind, key string) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	object.SetAPIVersion(apiVersion)
	object.SetKind(kind)
	object.SetNamespace(Key(key).Namespace)
	object.SetName(Key(key).Name)
	return object
}

// Get reads an object that must exist.
func (r *Rig) Get(server *lab.Server, apiVersion, kind, key string) *unstructured.Unstructured {
	r.T.Helper()
	object := Object(apiVersion, kind, key)
	r.Must(server.Client.Get(r.T.Context(), Key(key), object))
	return object
}

// List reads the objects of a kind in every namespace.
func (r *Rig) List(server *lab.Server, apiVersion, kind string, options ...client.ListOption) []unstructured.Unstructured {
	r.T.Helper()
	list := &unstructured.UnstructuredList{}
	list.SetAPIVersion(apiVersion)
	list.SetKind(kind + "List")
	r.Must(server.Client.List(r.T.Context(), list, options...))
	return list.Items
}

// Patch applies a JSON merge patch.
func (r *Rig) Patch(server *lab.Server, object client.Object, patch string) {
	r.T.Helper()
	r.Must(server.Client.Patch(r.T.Context(), object, client.RawPatch(types.MergePatchType, []byte(patch))))
}

// SetLastSeen sets the last check-in of a Fleet Cluster that Fleet does not import, and returns it as text. A pass of Fleet's
// that began earlier writes the old one back. So this also spoils a count, and waits for the pass that mends it.
func (r *Rig) SetLastSeen(cluster string, at time.Time) string {
	text := at.UTC().Format(time.RFC3339)
	patch := fmt.Appendf(nil, `{"status": {"agent": {"lastSeen": %q}, "display": {"readyBundles": "?"}}}`, text)
	r.Eventually("Fleet to keep the check-in of "+cluster, func(ctx context.Context) error {
		switch c := r.Get(r.Management, FleetAPI, "Cluster", cluster); {
		case Field(c, "status.agent.lastSeen") != strconv.Quote(text):
			return cmp.Or(r.Management.Client.Status().Patch(ctx, c, client.RawPatch(types.MergePatchType, patch)), errors.New("it has another"))
		case Field(c, "status.display.readyBundles") == `"?"`:
			return errors.New("Fleet has yet to see it")
		}
		return nil
	})
	return text
}

// Field returns a field as JSON. The path is dotted, with list positions as numbers; a field that is absent is "null".
func Field(object *unstructured.Unstructured, path string) string {
	value, _ := tree.Lookup(object.Object, path)
	text, _ := json.Marshal(value) // it was decoded from JSON
	return string(text)
}

// AgentsAfterBootstrap simulates the agents of all clusters, once fitout has created Calico and the CCM on those given.
// A simulated agent deploys nothing, so one that came earlier would leave their health checks failing.
func (r *Rig) AgentsAfterBootstrap(clusters ...string) *lab.Agents {
	r.T.Helper()
	for _, cluster := range clusters {
		for _, addon := range []string{"aws-ccm", "calico"} {
			r.AwaitAddon(cluster, addon, "created directly", func(s v1alpha1.AddonStatus) bool { return s.Direct != "" })
		}
	}
	agents, err := r.SimulateAgents(nil, nil)
	r.Must(err)
	return agents
}
