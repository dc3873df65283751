package follow

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kruntime "k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/internal/core/seq"
)

const (
	// retryEvery is short, because a person is looking at a page that says the connection is lost.
	retryEvery = time.Second
	// retryRefused is the longest wait after a refusal, so that a missing right does not fill the API server's audit log.
	// The first waits are short: an API server that has just started refuses everyone for a moment.
	retryRefused = 30 * time.Second
)

// kind is the objects of one resource, each reduced to a T.
type kind[T any] struct {
	*Follower
	// resource names it in messages.
	resource string
	newList  func() client.ObjectList
	// selector is a field selector, or empty.
	selector string
	reduce   func(client.Object) (T, error)
	// quiet kinds change all the time, and seldom in a way that matters.
	quiet bool
	// streams are by namespace, or there is one for "".
	streams map[string]*stream[T]
}

// stream keeps one list current. The Follower's lock covers its fields.
type stream[T any] struct {
	*kind[T]
	namespace string
	// items is nil until the first list.
	items map[string]T
	// err is why it is not watching.
	err error
	// patience is how long it has waited after the last refusal.
	patience time.Duration
}

// follow begins to watch those of the namespaces that are not watched yet. The caller holds the lock.
func (k *kind[T]) follow(namespaces ...string) {
	for _, namespace := range namespaces {
		if k.streams[namespace] != nil || k.streams[""] != nil {
			continue
		}
		s := &stream[T]{kind: k, namespace: namespace}
		if k.streams == nil {
			k.streams = map[string]*stream[T]{}
		}
		k.streams[namespace] = s
		source := listThenWatch{&cache.ListWatch{ListWithContextFunc: s.list, WatchFuncWithContext: s.watch}}
		go cache.NewReflectorWithOptions(source, nil, s, cache.ReflectorOptions{Logger: new(logr.Discard()), Backoff: &wait.Backoff{Duration: retryEvery}}).RunWithContext(k.life)
	}
}

// listThenWatch turns streamed lists off. Where the API server lacks them, the refusal would show as a lost connection.
type listThenWatch struct{ *cache.ListWatch }

func (listThenWatch) IsWatchListSemanticsUnSupported() bool { return true }

// all lists the objects that are known. The caller holds the lock.
func (k *kind[T]) all() (items []T) {
	for _, s := range k.streams {
		if !s.shutOut() {
			items = slices.AppendSeq(items, maps.Values(s.items))
		}
	}
	return items
}

// shutOut reports whether the user is refused this namespace and not another, as when it has been deleted. The caller holds the lock.
func (s *stream[T]) shutOut() bool {
	return apierrors.IsForbidden(s.err) && slices.ContainsFunc(slices.Collect(maps.Values(s.streams)), func(other *stream[T]) bool { return other.err == nil })
}

// refused lists the namespaces that the user may not read. The caller holds the lock.
func (k *kind[T]) refused() []string {
	return seq.Filter(slices.Sorted(maps.Keys(k.streams)), func(namespace string) bool { return apierrors.IsForbidden(k.streams[namespace].err) })
}

// missing lists the namespaces that have not been read, and says whether any of them may yet be. The caller holds the lock.
func (k *kind[T]) missing() (namespaces []string, pending bool) {
	for namespace, s := range k.streams {
		if s.items == nil || s.shutOut() {
			namespaces, pending = append(namespaces, namespace), pending || s.err == nil
		}
	}
	return namespaces, pending
}

// fault is why some of it is not current. What the user may not read at all is no fault if it is optional. The caller holds the lock.
func (k *kind[T]) fault(optional bool) error {
	for _, namespace := range slices.Sorted(maps.Keys(k.streams)) {
		if s := k.streams[namespace]; s.err != nil && !s.shutOut() && (!optional || s.items != nil || !apierrors.IsForbidden(s.err)) {
			return fmt.Errorf("watch %s: %w", k.resource, s.err)
		}
	}
	return nil
}

func (k *kind[T]) options(namespace string, raw metav1.ListOptions) *client.ListOptions {
	raw.FieldSelector = k.selector
	return &client.ListOptions{Namespace: namespace, Limit: raw.Limit, Continue: raw.Continue, Raw: &raw}
}

// try asks for one object, to learn whether the user may list them.
func (k *kind[T]) try(ctx context.Context, namespace string) error {
	return k.client.List(ctx, k.newList(), k.options(namespace, metav1.ListOptions{Limit: 1}))
}

func (s *stream[T]) list(ctx context.Context, options metav1.ListOptions) (kruntime.Object, error) {
	s.mu.Lock()
	if s.patience = min(2*s.patience+retryEvery, retryRefused); !apierrors.IsForbidden(s.err) {
		s.patience = 0
	}
	patience := s.patience
	s.mu.Unlock()
	select {
	case <-ctx.Done():
	case <-time.After(patience):
	}
	options.ResourceVersion = "" // any other would have the whole fleet come in one answer
	list := s.newList()
	err := s.client.List(ctx, list, s.options(s.namespace, options))
	if err != nil {
		s.note(err)
	}
	return list, err
}

func (s *stream[T]) watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	events, err := s.client.Watch(ctx, s.newList(), s.options(s.namespace, options))
	s.note(err)
	return events, err
}

func (s *stream[T]) note(err error) {
	s.update(func() bool {
		news := fmt.Sprint(s.err) != fmt.Sprint(err)
		s.err = err
		return news
	})
}

func (s *stream[T]) reduced(item any) (key string, value T, err error) {
	object := item.(client.Object)
	object.SetManagedFields(nil)
	if value, err = s.reduce(object); err != nil {
		s.note(err)
	}
	return client.ObjectKeyFromObject(object).String(), value, err
}

// Add, Update, Delete, Replace and Resync make a stream the store of a Reflector.
func (s *stream[T]) Add(item any) error {
	key, value, err := s.reduced(item)
	if err == nil {
		s.update(func() bool { s.items[key] = value; return !s.quiet })
	}
	return err
}

func (s *stream[T]) Update(item any) error { return s.Add(item) }

func (s *stream[T]) Delete(item any) error {
	s.update(func() bool {
		delete(s.items, client.ObjectKeyFromObject(item.(client.Object)).String())
		return !s.quiet
	})
	return nil
}

func (s *stream[T]) Replace(all []any, _ string) error {
	items := make(map[string]T, len(all))
	for _, item := range all {
		key, value, err := s.reduced(item)
		if err != nil {
			return err
		}
		items[key] = value
	}
	s.update(func() bool { s.items = items; return true })
	return nil
}

func (s *stream[T]) Resync() error { return nil }
