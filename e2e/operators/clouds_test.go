//go:build e2e

package operators

import (
	"context"
	"encoding/base64"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/e2e/lab"
	"github.com/fitout-dev/fitout/e2e/rig"
	views "github.com/fitout-dev/fitout/internal/core/cluster"
	"github.com/fitout-dev/fitout/internal/test/testdata"
)

// cloud is a cluster from a provider's or Turtles' real template.
type cloud struct {
	lab.Cloud
	// templates are in the test data, and edits are pairs of old and new text for them.
	templates, edits []string
	rke2             bool
	noKubeProxy      bool
	// copied is the Secret that the provider itself puts on the workload cluster.
	copied string
	// ccm and csi are the built-ins that the set must come to.
	ccm, csi string
}

var clouds = []cloud{{
	Cloud:     lab.AWS,
	templates: []string{"clusters/rancher-turtles--aws-kubeadm-class", "clusters/rancher-turtles--aws-kubeadm-cluster"},
	ccm:       "aws-ccm", csi: "aws-ebs-csi",
}, {
	Cloud:     lab.Cloud{Scheme: "azure", Controller: "azure-cloud-controller-manager", NodeManager: "azure-cloud-node-manager"},
	templates: []string{"platforms/clusters/rancher-turtles--azure-rke2-class", "platforms/clusters/rancher-turtles--azure-rke2-cluster"},
	rke2:      true,
	ccm:       "azure-ccm", csi: "azure-disk-csi",
}, {
	Cloud:     lab.Cloud{Scheme: "vsphere", Controller: "cloud-provider-vsphere"},
	templates: []string{"platforms/clusters/kubernetes-sigs-cluster-api-provider-vsphere--ignition"},
	ccm:       "vsphere-ccm", csi: "vsphere-csi",
}, {
	Cloud:     lab.Cloud{Scheme: "openstack", Controller: "openstack-cloud-controller-manager"},
	templates: []string{"platforms/clusters/kubernetes-sigs-cluster-api-provider-openstack--flatcar"},
	edits: []string{
		"kind: KubeadmControlPlane", "kind: RKE2ControlPlane",
		"  kubeadmConfigSpec:", "  serverConfig: {cni: none, cloudProviderName: external}\n  agentConfig:",
		"Y2xvdWRzOiB7fQo=", base64.StdEncoding.EncodeToString([]byte("clouds: {example: {auth: {auth_url: 'https://keystone.example.com', username: u, password: p}}}")),
	},
	rke2: true,
	ccm:  "openstack-ccm", csi: "openstack-cinder-csi",
}, {
	Cloud:     lab.Cloud{Scheme: "hcloud", Controller: "hcloud-cloud-controller-manager"},
	templates: []string{"platforms/clusters/syself-cluster-api-provider-hetzner--class", "platforms/clusters/syself-cluster-api-provider-hetzner--cluster"},
	edits: []string{
		"version: v1.36.0", "version: v1.34.3",
		"        initConfiguration:", "        initConfiguration:\n          skipPhases: [addon/kube-proxy]",
	},
	noKubeProxy: true,
	copied:      "---\n{apiVersion: v1, kind: Secret, metadata: {name: hetzner}, stringData: {hcloud: token, robot-user: u, robot-password: p}}",
	ccm:         "hcloud-ccm", csi: "hcloud-csi",
}, {
	Cloud:     lab.Cloud{Scheme: "gce", Controller: "cloud-provider-gcp"},
	templates: []string{"platforms/clusters/rancher-turtles--gcp-kubeadm-class", "platforms/clusters/rancher-turtles--gcp-kubeadm-cluster"},
	ccm:       "gcp-ccm",
}}

// TestClouds takes a cluster on each cloud from one tainted Node that is not ready to Ready, with the same set.
func TestClouds(t *testing.T) {
	r := rig.Start(t, rig.Options{MirrorDir: testdata.Mirror(t), ManagerArgs: []string{"--health-interval=2s"}})
	for _, cloud := range clouds {
		t.Run(cloud.Scheme, func(t *testing.T) {
			objects, described := cloud.read(r.In(t))
			t.Parallel()
			c := cluster{Rig: r.In(t), key: cloud.Scheme + "/c"}
			c.w = c.NewWorkload(lab.WorkloadOptions{Name: cloud.Scheme, Nodes: true, Cloud: cloud.Cloud, Strict: true, NoKubeProxy: cloud.noKubeProxy})
			defer c.w.StopAgent()
			defer c.logPendingPods()
			c.create(objects, described)
			c.bringUpOn(cloud)
		})
	}
}

// read returns a cloud's objects as Cluster API's topology controller would leave them, and installs their CRDs.
func (cloud cloud) read(r *rig.Rig) (objects []*unstructured.Unstructured, described *clusterv1.Cluster) {
	variables := map[string]string{"CLUSTER_NAME": "c", "AWS_REGION": "eu-west-1", "AWS_KUBERNETES_VERSION": "v1.34.3"}
	for line := range strings.Lines(string(testdata.Template(r.T, "platforms/clusters/example.env", nil))) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		variables[name] = value
	}
	variables["NAMESPACE"], variables["TOPOLOGY_NAMESPACE"] = cloud.Scheme, cloud.Scheme
	for _, name := range cloud.templates {
		for _, object := range r.Decode(strings.NewReplacer(cloud.edits...).Replace(string(testdata.Template(r.T, name+".yaml", variables)))) {
			object.SetNamespace(cloud.Scheme)
			switch object.GetKind() {
			case "ClusterResourceSet": // the set takes its place
			case clusterv1.ClusterKind:
				object.SetName("c")
				r.Must(runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &described))
			case "Secret":
				object.SetLabels(map[string]string{v1alpha1.Prefix + "source": "true"})
				fallthrough
			default:
				objects = append(objects, object)
			}
		}
	}
	if described.Spec.Topology.IsDefined() {
		view := views.Derive(described, views.NewIndex(objects), nil)
		for name, ref := range map[string]*clusterv1.ContractVersionedObjectReference{
			"InfraCluster": &described.Spec.InfrastructureRef, "ControlPlane": &described.Spec.ControlPlaneRef,
		} {
			made := &unstructured.Unstructured{Object: view.Data[name].(map[string]any)}
			*ref = clusterv1.ContractVersionedObjectReference{APIGroup: made.GroupVersionKind().Group, Kind: made.GetKind(), Name: made.GetName()}
			objects = append(objects, made)
		}
	}
	for _, object := range objects {
		if strings.HasSuffix(object.GroupVersionKind().Group, "."+clusterv1.GroupVersion.Group) {
			r.Must(client.IgnoreAlreadyExists(r.Management.InstallCRDs(r.T.Context(), lab.ProviderCRDs(object.GetAPIVersion(), object.GetKind())...)))
		}
	}
	return objects, described
}

// create writes the objects, and the Cluster with the endpoint that its infrastructure would report.
func (c cluster) create(objects []*unstructured.Unstructured, described *clusterv1.Cluster) {
	endpoint, err := url.Parse(c.w.Config.Host)
	c.Must(err)
	port, err := strconv.Atoi(endpoint.Port())
	c.Must(err)
	described.Spec.ControlPlaneEndpoint = clusterv1.APIEndpoint{Host: endpoint.Hostname(), Port: int32(port)}
	c.Must(c.Management.EnsureNamespace(c.T.Context(), c.w.Name))
	for _, object := range objects {
		c.Must(c.Management.Client.Create(c.T.Context(), object)) // as kubectl does; a server-side apply refuses the templates' nulls
	}
	c.Must(c.Management.Client.Create(c.T.Context(), described))
	c.Must(c.w.Attach(c.T.Context(), c.w.Name, "c"))
}

func (c cluster) bringUpOn(cloud cloud) {
	ctx := c.T.Context()
	first, ownTaint := lab.KubeadmControlPlane, "node-role.kubernetes.io/control-plane"
	if cloud.rke2 {
		first, ownTaint = lab.RKE2Server, "CriticalAddonsOnly"
	}
	c.Must(c.w.Join(ctx, "first", first))
	c.awaitNode("first", ownTaint, lab.CloudTaint, corev1.TaintNodeNotReady)
	c.give("all", "name: cloud-controller", "name: cloud-storage", "name: cilium")
	if cloud.copied != "" {
		// The network comes without the cloud, and the cloud not without its credentials.
		c.Eventually("the CCM to lack its Secret", func(context.Context) error {
			if pending := c.pendingPods(); !slices.ContainsFunc(pending, func(pod string) bool {
				return strings.HasPrefix(pod, cloud.Controller) && strings.Contains(pod, "not found")
			}) {
				return fmt.Errorf("these Pods are pending: %q", pending)
			}
			return nil
		})
		c.awaitNode("first", ownTaint, lab.CloudTaint)
		c.Must(c.w.Apply(ctx, "kube-system", []byte(cloud.copied)))
	}
	// No agent runs yet, so all that the Node needs has been created directly.
	c.awaitNode("first", ownTaint)
	c.Must(c.w.StartAgent(ctx))
	c.AwaitState(c.key, v1alpha1.StateReady, cloud.ccm, "cilium")

	c.Must(c.w.Join(ctx, "worker", lab.Worker))
	c.awaitNode("worker")
	c.awaitRest(slices.DeleteFunc([]string{cloud.ccm, cloud.csi, "cilium"}, func(name string) bool { return name == "" })...)
	if pending := c.pendingPods(); len(pending) > 0 {
		c.T.Error("all is Ready, and Pods are pending")
	}
}

// pendingPods names each with what the scheduler or its kubelet has said of it.
func (c cluster) pendingPods() (pending []string) {
	for _, pod := range c.List(c.w.Server, "v1", "Pod", client.MatchingFields{"status.phase": string(corev1.PodPending)}) {
		pending = append(pending, pod.GetName()+" "+rig.Field(&pod, "status.message")+" "+rig.Field(&pod, "status.conditions.0.message"))
	}
	return pending
}

func (c cluster) logPendingPods() {
	if c.T.Failed() {
		c.T.Logf("these Pods are pending:\n%s", strings.Join(c.pendingPods(), "\n"))
	}
}
