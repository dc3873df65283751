package lab

import (
	"context"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// nodeControllers make Pods and Endpoints, and taint the Nodes that are not ready.
var nodeControllers = []string{
	"deployment-controller", "replicaset-controller", "daemonset-controller", "statefulset-controller", "job-controller", "serviceaccount-controller",
	"endpoints-controller", "endpointslice-controller", "node-lifecycle-controller", "taint-eviction-controller",
}

// startControllers runs the controllers of kube-controller-manager that need no node, and any more.
func (s *Server) startControllers(more ...string) error {
	if s.lab.Kubernetes.ControllerManager == "" {
		return s.simulateTokenController()
	}
	kubeconfig, err := s.kubeconfigFor(ControllerManagerUser)
	if err != nil {
		return err
	}
	controllers := append(more, "serviceaccount-token-controller", "garbage-collector-controller", "namespace-controller", "clusterrole-aggregation-controller")
	_, err = s.lab.runComponent(s.Name+"-controller-manager", s.lab.Kubernetes.ControllerManager, []string{
		"--kubeconfig=" + kubeconfig, "--controllers=" + strings.Join(controllers, ","),
		"--service-account-private-key-file=" + s.path("tls.key"), "--root-ca-file=" + s.path("tls.crt"),
		"--leader-elect=false", "--secure-port=0", "--kube-api-qps=200", "--kube-api-burst=400",
		"--node-monitor-grace-period=24h", // simulated Nodes send no heartbeat
	}, nil)
	return err
}

// simulateTokenController fills ServiceAccount token Secrets, without which Fleet imports no cluster.
func (s *Server) simulateTokenController() error {
	sim, err := s.newSimulator("tokens")
	if err != nil {
		return err
	}
	secrets := corev1.SchemeGroupVersion.WithResource("secrets")
	sim.follow(secrets, "type="+string(corev1.SecretTypeServiceAccountToken), func(ctx context.Context, object *unstructured.Unstructured) error {
		secret, err := typed[corev1.Secret](object)
		if err != nil || len(secret.Data[corev1.ServiceAccountTokenKey]) > 0 {
			return err
		}
		token, err := serviceAccountToken(ctx, sim.client, secret.Namespace, secret.Annotations[corev1.ServiceAccountNameKey])
		if err != nil {
			return err
		}
		secret.Data = map[string][]byte{
			corev1.ServiceAccountTokenKey:     []byte(token),
			corev1.ServiceAccountRootCAKey:    s.ca,
			corev1.ServiceAccountNamespaceKey: []byte(secret.Namespace),
		}
		return sim.client.Update(ctx, secret)
	}).start()
	return nil
}
