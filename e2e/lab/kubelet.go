package lab

import (
	"context"
	"sync/atomic"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Health is how the pods of a Deployment, DaemonSet, StatefulSet or Job behave.
type Health int

// The ways in which pods can behave.
const (
	// Healthy pods are ready at once, and a Job completes.
	Healthy Health = iota
	// Unhealthy pods never become ready, and a Job fails.
	Unhealthy
	// NoPods is a DaemonSet that matches no node, another workload whose pods are never made, or a Job that never starts.
	NoPods
	// Frozen leaves the status as it is, so that it falls behind the spec.
	Frozen
)

// HealthRule decides an object's health. It is asked again whenever the object changes, from several goroutines.
type HealthRule func(*unstructured.Unstructured) Health

// Named is the rule that gives the workloads of one namespace and name this health.
func Named(namespace, name string, health Health) HealthRule {
	return func(object *unstructured.Unstructured) Health {
		if object.GetNamespace() == namespace && object.GetName() == name {
			return health
		}
		return Healthy
	}
}

// SetHealth replaces the rules and applies them to what exists. The first answer other than Healthy wins;
// with no rules everything is healthy.
func (w *Workload) SetHealth(rules ...HealthRule) {
	w.kubelet.rules.Store(&rules)
	for _, f := range w.kubelet.followers {
		f.resync()
	}
}

// kubelet stands in for the nodes and for the workload controllers: it writes status, and makes no Pod.
type kubelet struct {
	*simulator
	rules atomic.Pointer[[]HealthRule]
	// passive leaves all status to the real controllers.
	passive     bool
	followers   []*follower
	deployments *follower
}

func startKubelet(sim *simulator, passive bool) *kubelet {
	k := &kubelet{simulator: sim, passive: passive}
	k.rules.Store(&[]HealthRule{})
	apps := appsv1.SchemeGroupVersion
	k.deployments = followStatus(k, apps.WithResource("deployments"), runDeployment)
	k.followers = []*follower{
		k.deployments,
		followStatus(k, apps.WithResource("daemonsets"), runDaemonSet),
		followStatus(k, apps.WithResource("statefulsets"), runStatefulSet),
		followStatus(k, batchv1.SchemeGroupVersion.WithResource("jobs"), runJob),
	}
	for _, f := range k.followers {
		f.start()
	}
	return k
}

func (k *kubelet) health(object *unstructured.Unstructured) Health {
	for _, rule := range *k.rules.Load() {
		if health := rule(object); health != Healthy {
			return health
		}
	}
	return Healthy
}

// followStatus keeps the status of one resource at what run makes of it.
func followStatus[T any, P interface {
	*T
	client.Object
}](k *kubelet, resource schema.GroupVersionResource, run func(P, Health)) *follower {
	return k.follow(resource, "", func(ctx context.Context, object *unstructured.Unstructured) error {
		health := k.health(object)
		before, err := typed[T](object)
		if err != nil || health == Frozen || k.passive {
			return err
		}
		after := P(before).DeepCopyObject().(P)
		run(after, health)
		if equality.Semantic.DeepEqual(P(before), after) {
			return nil
		}
		return client.IgnoreNotFound(k.client.Status().Update(ctx, after))
	})
}
