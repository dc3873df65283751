package fleet

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
)

// connection reaches the management cluster's API server, and runs the informers that are made on it.
type connection struct {
	rest      rest.Interface
	metadata  metadata.Interface
	informers []cache.SharedIndexInformer
}

func connect(config *rest.Config) (*connection, error) {
	whole, restErr := rest.UnversionedRESTClientFor(dynamic.ConfigFor(config))
	partial, metadataErr := metadata.NewForConfig(config)
	if err := errors.Join(restErr, metadataErr); err != nil {
		return nil, fmt.Errorf("connect to Fleet's API: %w", err)
	}
	return &connection{rest: whole, metadata: partial}, nil
}

// Start keeps the cache current until the context ends.
func (c *connection) Start(ctx context.Context) error {
	var running sync.WaitGroup
	for _, informer := range c.informers {
		running.Go(func() { informer.RunWithContext(ctx) })
	}
	running.Wait()
	return nil
}

// WaitForCache returns once the cache is full.
func (c *connection) WaitForCache(ctx context.Context) error {
	for _, informer := range c.informers {
		select {
		case <-informer.HasSyncedChecker().Done():
		case <-ctx.Done():
			return errors.New("Fleet's objects could not be listed; check that fitout may list and watch fleet.cattle.io")
		}
	}
	return nil
}
