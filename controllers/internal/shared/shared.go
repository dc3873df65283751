// Package shared holds what more than one controller needs.
package shared

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/kube/workload"
)

// BySet indexes ClusterAddons by the sets that they name.
const BySet = "sets"

// SetsOf lists the sets that select a cluster or have given it an add-on.
func SetsOf(object client.Object) []string {
	record, ok := object.(*v1alpha1.ClusterAddons)
	if !ok {
		return nil
	}
	sets := slices.Clone(record.Status.Sets)
	for _, assignment := range record.Spec.Addons {
		sets = append(sets, assignment.Set)
	}
	slices.Sort(sets)
	return slices.DeleteFunc(slices.Compact(sets), func(set string) bool { return set == "" })
}

// Key reads NAMESPACE/NAME.
func Key(text string) types.NamespacedName {
	namespace, name, _ := strings.Cut(text, "/")
	return types.NamespacedName{Namespace: namespace, Name: name}
}

// AwaitCache waits until the cache shows a write. Without it the next pass could decide from the state before.
func AwaitCache(ctx context.Context, cache client.Reader, written client.Object) error {
	version, _ := strconv.ParseUint(written.GetResourceVersion(), 10, 64)
	seen := written.DeepCopyObject().(client.Object)
	// About five seconds in all, and less often as it goes on: a busy API server is no reason to be busy too.
	return wait.ExponentialBackoffWithContext(ctx, wait.Backoff{Duration: 3 * time.Millisecond, Factor: 1.6, Steps: 16}, func(ctx context.Context) (bool, error) {
		if err := cache.Get(ctx, client.ObjectKeyFromObject(written), seen, client.UnsafeDisableDeepCopy); err != nil {
			return false, client.IgnoreNotFound(err)
		}
		cached, _ := strconv.ParseUint(seen.GetResourceVersion(), 10, 64)
		return cached >= version, nil
	})
}

// RateLimiter retries soon and never waits long: an add-on that is late is an outage.
func RateLimiter[T comparable]() workqueue.TypedRateLimiter[T] {
	return workqueue.NewTypedItemExponentialFailureRateLimiter[T](100*time.Millisecond, 30*time.Second)
}

// OfKubeconfig names the cluster whose kubeconfig a Secret holds, if any.
func OfKubeconfig(_ context.Context, secret client.Object) []reconcile.Request {
	if name, ok := strings.CutSuffix(secret.GetName(), workload.KubeconfigSecret("")); ok {
		return []reconcile.Request{{NamespacedName: types.NamespacedName{Namespace: secret.GetNamespace(), Name: name}}}
	}
	return nil
}

// CacheOnly returns the DefaultNamespaces of a cache that holds these namespaces, or all if there are none.
func CacheOnly(namespaces []string) map[string]cache.Config {
	if len(namespaces) == 0 {
		return nil
	}
	configs := map[string]cache.Config{}
	for _, namespace := range namespaces {
		configs[namespace] = cache.Config{}
	}
	return configs
}
