package controllers

import (
	"context"
	"time"

	"github.com/tidwall/gjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/kube/jsonwatch"
)

type informerFactory = func(toolscache.ListerWatcher, runtime.Object, time.Duration, toolscache.Indexers) toolscache.SharedIndexInformer

// informers makes the cache's informers. That of ClusterAddons, which are large and change often, parses each event only once.
func informers(config *rest.Config, namespace string) (informerFactory, error) {
	api, err := rest.UnversionedRESTClientFor(dynamic.ConfigFor(config))
	if err != nil {
		return nil, err
	}
	watchRecords := func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
		request := api.Get().AbsPath("/apis", v1alpha1.GroupVersion.String()).NamespaceIfScoped(namespace, namespace != "").Resource("clusteraddons")
		return jsonwatch.Open(ctx, request, options, func(text gjson.Result) (runtime.Object, error) {
			record := &v1alpha1.ClusterAddons{}
			return record, utiljson.Unmarshal([]byte(text.Raw), record)
		})
	}
	return func(source toolscache.ListerWatcher, example runtime.Object, resync time.Duration, indexers toolscache.Indexers) toolscache.SharedIndexInformer {
		if _, ok := example.(*v1alpha1.ClusterAddons); ok {
			source = &toolscache.ListWatch{ListWithContextFunc: toolscache.ToListerWithContext(source).ListWithContext, WatchFuncWithContext: watchRecords}
		}
		return toolscache.NewSharedIndexInformer(source, example, resync, indexers)
	}, nil
}
