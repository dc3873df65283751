package workload

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/pager"

	"github.com/fitout-dev/fitout/internal/core/teardown"
)

var services = corev1.SchemeGroupVersion.WithResource("services")

// LoadBalancers lists the Services of that type. Older API servers cannot select by it.
func (c *Client) LoadBalancers(ctx context.Context) (found []teardown.Service, err error) {
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return c.dynamic.Resource(services).List(ctx, options)
	})
	err = pages.EachListItem(ctx, metav1.ListOptions{}, func(item runtime.Object) error {
		s := item.(*unstructured.Unstructured)
		if kind, _, _ := unstructured.NestedString(s.Object, "spec", "type"); kind == string(corev1.ServiceTypeLoadBalancer) {
			found = append(found, teardown.Service{Namespace: s.GetNamespace(), Name: s.GetName(), ResourceVersion: s.GetResourceVersion(), Deleting: s.GetDeletionTimestamp() != nil})
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("list Services: %w", c.check(ctx, err))
	}
	return found, nil
}

// DeleteLoadBalancers deletes those of the Services that are still as they were listed, and so still of that type.
func (c *Client) DeleteLoadBalancers(ctx context.Context, listed []teardown.Service) error {
	return each(len(listed), func(i int) error {
		s := listed[i]
		err := c.dynamic.Resource(services).Namespace(s.Namespace).Delete(ctx, s.Name, metav1.DeleteOptions{Preconditions: &metav1.Preconditions{ResourceVersion: &s.ResourceVersion}})
		if err != nil && !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) {
			return fmt.Errorf("delete Service %s: %w", s, c.check(ctx, err))
		}
		return nil
	})
}
