package lab

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

const (
	rolePrefix = "node-role.kubernetes.io/"
	// CloudTaint is on a node until a cloud controller manager has initialised it.
	CloudTaint = "node.cloudprovider.kubernetes.io/uninitialized"
	// machineTaint is on a worker until Cluster API has matched it to its Machine, by providerID.
	machineTaint = "node.cluster.x-k8s.io/uninitialized"
)

// NodeKind is the labels and taints with which a kubelet registers, beside those that all have.
type NodeKind struct {
	labels map[string]string
	taints []corev1.Taint
	// noCloud says that no cloud controller manager has to initialise it.
	noCloud bool
}

// The kinds of node. A hosted cluster has only workers.
var (
	KubeadmControlPlane = NodeKind{
		labels: map[string]string{rolePrefix + "control-plane": "", corev1.LabelNodeExcludeBalancers: ""},
		taints: []corev1.Taint{{Key: rolePrefix + "control-plane", Effect: corev1.TaintEffectNoSchedule}},
	}
	// RKE2Server has the taint with which RKE2 advises to keep workloads off the control plane.
	RKE2Server = NodeKind{
		labels: map[string]string{rolePrefix + "control-plane": "true", rolePrefix + "etcd": "true", rolePrefix + "master": "true"},
		taints: []corev1.Taint{{Key: "CriticalAddonsOnly", Value: "true", Effect: corev1.TaintEffectNoExecute}},
	}
	// SingleNode is a control plane in Docker that runs the workloads too.
	SingleNode = NodeKind{labels: KubeadmControlPlane.labels, noCloud: true}
	Worker     = NodeKind{taints: []corev1.Taint{{Key: machineTaint, Effect: corev1.TaintEffectNoSchedule}}}
)

// Cloud says which Pods initialise a Node, each by a part of its image's name.
type Cloud struct {
	// Scheme begins a providerID.
	Scheme string
	// Controller may run on any Node. NodeManager, if set, must also run on the Node itself.
	Controller, NodeManager string
}

// AWS is the default Cloud.
var AWS = Cloud{Scheme: "aws", Controller: "provider-aws/cloud-controller-manager"}

// Join registers a Node as a kubelet with an external cloud provider does: tainted, with no providerID, and NotReady until a CNI runs on it.
func (w *Workload) Join(ctx context.Context, name string, kind NodeKind) error {
	node := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{corev1.LabelHostname: name, corev1.LabelOSStable: "linux", corev1.LabelArchStable: "amd64"}},
		Spec:       corev1.NodeSpec{Taints: append(slices.Clone(kind.taints), corev1.Taint{Key: CloudTaint, Value: "true", Effect: corev1.TaintEffectNoSchedule})},
	}
	if kind.noCloud {
		node.Spec = corev1.NodeSpec{ProviderID: "docker:////" + name}
	}
	maps.Copy(node.Labels, kind.labels)
	node.Status.Capacity = corev1.ResourceList{
		corev1.ResourceCPU: resource.MustParse("4"), corev1.ResourceMemory: resource.MustParse("16Gi"), corev1.ResourcePods: resource.MustParse("110"),
	}
	node.Status.Conditions = nodeConditions(false)
	return w.Client.Create(ctx, node)
}

// PauseCloud has the cloud controller manager leave new Nodes as they are, or go on.
func (w *Workload) PauseCloud(paused bool) {
	w.nodes.cloudPaused.Store(paused)
	w.nodes.nodes.resync()
}

// startScheduler runs the real kube-scheduler.
func (s *Server) startScheduler() error {
	if s.lab.Kubernetes.Scheduler == "" || s.lab.Kubernetes.ControllerManager == "" {
		return errors.New("Nodes need kube-scheduler and kube-controller-manager; install micromamba or add them to KUBEBUILDER_ASSETS")
	}
	kubeconfig, err := s.kubeconfigFor(ControllerManagerUser)
	if err == nil {
		_, err = s.lab.runComponent(s.Name+"-scheduler", s.lab.Kubernetes.Scheduler, []string{"--kubeconfig=" + kubeconfig, "--leader-elect=false", "--secure-port=0"}, nil)
	}
	return err
}

func nodeConditions(network bool) []corev1.NodeCondition {
	ready := corev1.NodeCondition{Type: corev1.NodeReady, Status: corev1.ConditionTrue, Reason: "KubeletReady", LastHeartbeatTime: metav1.Now(), LastTransitionTime: metav1.Now()}
	if !network {
		ready.Status, ready.Reason, ready.Message = corev1.ConditionFalse, "KubeletNotReady", "the CNI plugin is not initialised"
	}
	return []corev1.NodeCondition{ready}
}

func isReady(node *corev1.Node) bool {
	return slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
}

// syncNode does what a CNI and the cloud controller manager would, once their pods run. Kubernetes itself lifts the not-ready taints.
func (k *kubelets) syncNode(ctx context.Context, object *unstructured.Unstructured) error {
	node, err := typed[corev1.Node](object)
	cloud := cmp.Or(k.options.Cloud, AWS)
	switch {
	case err != nil:
		return err
	case !isReady(node) && (k.runs(CalicoNode, node.Name) || k.runsCilium(node.Name)):
		node.Status.Conditions = nodeConditions(true)
		return k.client.Status().Update(ctx, node)
	case node.Spec.ProviderID == "" && k.initialises(cloud, node.Name) && !k.cloudPaused.Load():
		node.Spec.ProviderID = cloud.Scheme + "://" + node.Name
		node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == CloudTaint || t.Key == machineTaint })
		return k.client.Update(ctx, node)
	}
	k.pods.resync() // some may have waited for its network
	return nil
}

// runsCilium wants the operator too, because the agent waits for the CRDs and the addresses that it makes.
func (k *kubelets) runsCilium(node string) bool {
	return k.runs("cilium-agent", node) && k.runs("cilium-operator", "")
}

// initialises reports whether the cloud's Pods run and can look up its API. The cluster's DNS does not run until they have done their work.
func (k *kubelets) initialises(cloud Cloud, node string) bool {
	works := func(image, node string) bool {
		return k.runsSuch(node, func(pod *corev1.PodSpec) bool {
			clusterDNS := pod.DNSPolicy == corev1.DNSClusterFirstWithHostNet || pod.DNSPolicy == corev1.DNSClusterFirst && !pod.HostNetwork
			return strings.Contains(pod.Containers[0].Image, image) && !clusterDNS
		})
	}
	return works(cloud.Controller, "") && (cloud.NodeManager == "" || works(cloud.NodeManager, node))
}
