package lab

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/e2e/lab/process"
)

// kubelets stands in for the kubelets of a cluster's Nodes. It runs the Pods that the real scheduler has placed.
type kubelets struct {
	*simulator
	server      *Server
	options     WorkloadOptions
	nodes, pods *follower
	cloudPaused atomic.Bool

	// Only the follower of Pods touches these. Processes are by Pod.
	programs  map[string]string
	processes map[string]*process.Process
	addresses int
}

func startKubelets(sim *simulator, server *Server, programs map[string]string, options WorkloadOptions) *kubelets {
	k := &kubelets{simulator: sim, server: server, options: options, programs: programs, processes: map[string]*process.Process{}}
	k.nodes = k.follow(corev1.SchemeGroupVersion.WithResource("nodes"), "", k.syncNode)
	k.pods = k.follow(corev1.SchemeGroupVersion.WithResource("pods"), "spec.nodeName!=", k.syncPod)
	k.pods.deleted = func(_ context.Context, key string) error {
		if running := k.processes[key]; running != nil {
			running.Kill()
			delete(k.processes, key)
		}
		return nil
	}
	k.nodes.start()
	k.pods.start()
	injectCAs(sim)
	if programs[certManagerController] == "" {
		k.readyIssuers()
	}
	return k
}

// runs reports whether a container of that name runs on a Node, or on any if node is empty.
func (k *kubelets) runs(container, node string) bool {
	return k.runsSuch(node, func(pod *corev1.PodSpec) bool { return pod.Containers[0].Name == container })
}

func (k *kubelets) runsSuch(node string, such func(*corev1.PodSpec) bool) bool {
	return slices.ContainsFunc(k.pods.list(), func(object *unstructured.Unstructured) bool {
		pod, _ := typed[corev1.Pod](object) // the API server has validated it
		return pod.Status.Phase == corev1.PodRunning && such(&pod.Spec) && (node == "" || pod.Spec.NodeName == node)
	})
}

func (k *kubelets) syncPod(ctx context.Context, object *unstructured.Unstructured) error {
	pod, err := typed[corev1.Pod](object)
	switch {
	case err != nil:
		return err
	case pod.DeletionTimestamp != nil:
		return client.IgnoreNotFound(k.client.Delete(ctx, pod, client.GracePeriodSeconds(0)))
	case pod.Status.Phase == corev1.PodPending:
		if obstacle := k.obstacle(ctx, pod); obstacle != nil {
			return k.holdPod(ctx, pod, obstacle)
		}
		return k.startPod(ctx, pod)
	case pod.Status.Phase != corev1.PodRunning:
		return nil
	}
	if _, known := k.processes[keyOf(pod)]; !known {
		k.processes[keyOf(pod)] = nil
		k.nodes.resync() // it may be a CNI or a cloud controller manager
	}
	// Kubernetes marks the pods of a NotReady Node as not ready, and a kubelet puts that right.
	if slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == corev1.PodReady && c.Status != corev1.ConditionTrue }) {
		return k.startPod(ctx, pod)
	}
	return k.keepRunning(ctx, pod)
}

// holdPod says in a Pod's status why it is pending, and looks at it again soon.
func (k *kubelets) holdPod(ctx context.Context, pod *corev1.Pod, obstacle error) error {
	k.pods.queue.AddAfter(keyOf(pod), time.Second)
	if pod.Status.Message == obstacle.Error() {
		return nil
	}
	pod.Status.Message = obstacle.Error()
	return client.IgnoreNotFound(k.client.Status().Update(ctx, pod))
}

// startPod makes a Pod ready, or completes that of a Job. Without a CNI only the host's network is to be had.
func (k *kubelets) startPod(ctx context.Context, pod *corev1.Pod) error {
	object := k.nodes.get(pod.Spec.NodeName)
	if object == nil {
		return fmt.Errorf("there is no Node %s", pod.Spec.NodeName)
	}
	node, err := typed[corev1.Node](object)
	if err != nil || !pod.Spec.HostNetwork && !isReady(node) {
		return err
	}
	if pod.Status.PodIP == "" {
		k.addresses++
		pod.Status.PodIP = fmt.Sprintf("192.0.2.%d", k.addresses%254+1) // reserved for documentation; nothing dials it
	}
	now := metav1.Now()
	pod.Status.Phase, pod.Status.StartTime, pod.Status.Conditions, pod.Status.Message = corev1.PodRunning, &now, nil, ""
	for _, kind := range []corev1.PodConditionType{corev1.PodScheduled, corev1.PodInitialized, corev1.ContainersReady, corev1.PodReady} {
		pod.Status.Conditions = append(pod.Status.Conditions, corev1.PodCondition{Type: kind, Status: corev1.ConditionTrue, LastTransitionTime: now})
	}
	if pod.Spec.RestartPolicy != corev1.RestartPolicyAlways {
		pod.Status.Phase, pod.Status.Conditions = corev1.PodSucceeded, nil
	}
	return client.IgnoreNotFound(k.client.Status().Update(ctx, pod))
}
