package lab

import (
	"context"
	"os"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/klog/v2"
	"k8s.io/klog/v2/textlogger"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/internal/core/seq"
)

// simulator is what the simulated controllers of one server share. It avoids controller-runtime's manager,
// whose global logger and metrics belong to the program under test.
type simulator struct {
	lab     *Lab
	life    context.Context
	end     context.CancelFunc
	log     klog.Logger
	client  client.Client
	dynamic dynamic.Interface
}

func (s *Server) newSimulator(name string) (_ *simulator, err error) {
	sim := &simulator{lab: s.lab}
	config := s.configFor(SimulatorUser)
	if sim.client, err = newClient(config); err != nil {
		return nil, err
	}
	if sim.dynamic, err = dynamic.NewForConfig(config); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(s.lab.logPath(s.Name+"-simulated-"+name), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	s.lab.onStop(func() { _ = file.Close() })
	sim.log = textlogger.NewLogger(textlogger.NewConfig(textlogger.Output(file)))
	sim.life, sim.end = context.WithCancel(klog.NewContext(s.lab.life, sim.log))
	return sim, nil
}

// syncFunc acts on a copy of an object. An error has it called again later.
type syncFunc func(context.Context, *unstructured.Unstructured) error

// follower watches one resource and syncs each object that appears or changes.
type follower struct {
	sim      *simulator
	informer cache.SharedIndexInformer
	queue    workqueue.TypedRateLimitingInterface[string]
	sync     syncFunc
	// deleted, if set before start, is called when an object goes.
	deleted func(ctx context.Context, key string) error
}

func (s *simulator) follow(resource schema.GroupVersionResource, fieldSelector string, sync syncFunc) *follower {
	informer := dynamicinformer.NewFilteredDynamicInformer(s.dynamic, resource, metav1.NamespaceAll, 0, cache.Indexers{},
		func(options *metav1.ListOptions) { options.FieldSelector = fieldSelector })
	return &follower{
		sim:      s,
		informer: informer.Informer(),
		queue:    workqueue.NewTypedRateLimitingQueue(workqueue.DefaultTypedItemBasedRateLimiter[string]()),
		sync:     sync,
	}
}

// whenServed starts followers once a custom resource can be listed.
func (s *simulator) whenServed(resource schema.GroupVersionResource, followers ...*follower) {
	start := sync.OnceFunc(func() {
		for _, f := range followers {
			f.start()
		}
	})
	definitions := apiextensionsv1.SchemeGroupVersion.WithResource("customresourcedefinitions")
	s.follow(definitions, "metadata.name="+resource.GroupResource().String(), func(ctx context.Context, _ *unstructured.Unstructured) error {
		// An informer that starts too early backs off for longer than this retry does.
		if _, err := s.dynamic.Resource(resource).List(ctx, metav1.ListOptions{}); err != nil {
			return err
		}
		start()
		return nil
	}).start()
}

func (f *follower) start() {
	ctx := f.sim.life
	enqueue := func(object any) {
		if key, err := cache.DeletionHandlingMetaNamespaceKeyFunc(object); err == nil {
			f.queue.Add(key)
		}
	}
	// This fails only on an informer that has stopped.
	_, _ = f.informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc: enqueue, DeleteFunc: enqueue, UpdateFunc: func(_, object any) { enqueue(object) },
	})
	context.AfterFunc(ctx, f.queue.ShutDown)
	go f.informer.RunWithContext(ctx)
	f.sim.lab.background.Go(func() { f.work(ctx) })
}

func (f *follower) work(ctx context.Context) {
	for {
		key, closed := f.queue.Get()
		if closed || ctx.Err() != nil {
			return
		}
		if err := f.process(ctx, key); err != nil {
			if !apierrors.IsConflict(err) {
				f.sim.log.Error(err, "will retry", "object", key)
			}
			f.queue.AddRateLimited(key)
		} else {
			f.queue.Forget(key)
		}
		f.queue.Done(key)
	}
}

func (f *follower) process(ctx context.Context, key string) error {
	if object := f.get(key); object != nil {
		return f.sync(ctx, object.DeepCopy())
	}
	if f.deleted != nil {
		return f.deleted(ctx, key)
	}
	return nil
}

// get returns a cached object, which must not be changed, or nil.
func (f *follower) get(key string) *unstructured.Unstructured {
	item, _, _ := f.informer.GetStore().GetByKey(key)
	object, _ := item.(*unstructured.Unstructured)
	return object
}

// list returns the cached objects, which must not be changed.
func (f *follower) list() []*unstructured.Unstructured {
	return seq.Map(f.informer.GetStore().List(), func(item any) *unstructured.Unstructured { return item.(*unstructured.Unstructured) })
}

// resync has every object synced again.
func (f *follower) resync() {
	for _, key := range f.informer.GetStore().ListKeys() {
		f.queue.Add(key)
	}
}

func keyOf(object metav1.Object) string { return cache.MetaObjectToName(object).String() }
