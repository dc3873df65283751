package lab

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
)

// WriteKubeconfigSecret does what a control plane provider does: it writes Secret <cluster>-kubeconfig on this
// server, leading to workload. The Secret is owned by the Cluster, if that exists yet.
func (s *Server) WriteKubeconfigSecret(ctx context.Context, namespace, cluster string, workload *Server) error {
	kubeconfig, err := workload.kubeconfig(workload.tokens[KubeconfigSecretUser])
	if err != nil {
		return err
	}
	return s.WriteKubeconfig(ctx, namespace, cluster, kubeconfig)
}

// WriteKubeconfig is WriteKubeconfigSecret for a kubeconfig that leads anywhere.
func (s *Server) WriteKubeconfig(ctx context.Context, namespace, cluster string, kubeconfig []byte) error {
	owner, err := s.getCluster(ctx, namespace, cluster)
	if client.IgnoreNotFound(err) != nil {
		return err
	}
	if err := s.EnsureNamespace(ctx, namespace); err != nil {
		return err
	}
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: cluster + "-kubeconfig"}}
	_, err = controllerutil.CreateOrPatch(ctx, s.Client, secret, func() error {
		metav1.SetMetaDataLabel(&secret.ObjectMeta, clusterv1.ClusterNameLabel, cluster)
		secret.Type = clusterv1.ClusterSecretType
		secret.Data = map[string][]byte{"value": kubeconfig}
		if owner == nil {
			return nil
		}
		return controllerutil.SetOwnerReference(owner, secret, s.Client.Scheme())
	})
	if err != nil {
		return fmt.Errorf("write Secret %s/%s: %w", namespace, secret.Name, err)
	}
	return nil
}

// MarkProvisioned gives a Cluster the status that Cluster API's manager would, once the control plane answers.
func (s *Server) MarkProvisioned(ctx context.Context, namespace, name string) error {
	cluster, err := s.getCluster(ctx, namespace, name)
	if err != nil {
		return err
	}
	isTrue := func(kind string) metav1.Condition {
		return metav1.Condition{
			Type: kind, Status: metav1.ConditionTrue, Reason: "Simulated", Message: "Set by the lab", LastTransitionTime: metav1.Now(),
		}
	}
	status := map[string]any{"phase": clusterv1.ClusterPhaseProvisioned}
	if cluster.GroupVersionKind().Version == "v1beta1" {
		status["infrastructureReady"], status["controlPlaneReady"] = true, true
		status["conditions"] = []metav1.Condition{isTrue("ControlPlaneInitialized"), isTrue("ControlPlaneReady")}
	} else {
		status["initialization"] = map[string]bool{"infrastructureProvisioned": true, "controlPlaneInitialized": true}
		status["conditions"] = []metav1.Condition{
			isTrue(clusterv1.ClusterControlPlaneInitializedCondition), isTrue(clusterv1.ClusterControlPlaneAvailableCondition),
		}
	}
	if err := mergeStatus(ctx, s.Client, cluster, status); err != nil {
		return fmt.Errorf("mark Cluster %s/%s provisioned: %w", namespace, name, err)
	}
	return nil
}

// provisionInfrastructure does what an infrastructure provider does once the cloud is ready.
// It waits, because the topology controller may have yet to make the object.
func (s *Server) provisionInfrastructure(ctx context.Context, namespace, name string) error {
	return s.lab.Wait(ctx, "the infrastructure of Cluster "+namespace+"/"+name, func(ctx context.Context) error {
		var cluster clusterv1.Cluster
		if err := s.Client.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, &cluster); err != nil {
			return err
		}
		ref := cluster.Spec.InfrastructureRef
		if !ref.IsDefined() {
			return errors.New("it has no infrastructureRef")
		}
		infrastructure, err := s.get(ctx, ref.GroupKind(), namespace, ref.Name)
		if err != nil {
			return err
		}
		return mergeStatus(ctx, s.Client, infrastructure, map[string]any{"ready": true, "initialization": map[string]bool{"provisioned": true}})
	})
}

func (s *Server) getCluster(ctx context.Context, namespace, name string) (*unstructured.Unstructured, error) {
	return s.get(ctx, schema.GroupKind{Group: clusterv1.GroupVersion.Group, Kind: clusterv1.ClusterKind}, namespace, name)
}

// get reads an object at whichever version the server prefers.
func (s *Server) get(ctx context.Context, kind schema.GroupKind, namespace, name string) (*unstructured.Unstructured, error) {
	mapping, err := s.Client.RESTMapper().RESTMapping(kind)
	if err != nil {
		return nil, err
	}
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(mapping.GroupVersionKind)
	if err := s.Client.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, object); err != nil {
		return nil, fmt.Errorf("read %s %s/%s: %w", kind.Kind, namespace, name, err)
	}
	return object, nil
}
