package workload

import (
	"context"
	"encoding/base64"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"

	"github.com/fitout-dev/fitout/api/v1alpha1"
)

// valuesLabel is on the Secrets that hold a release's values. It names the Fleet object that reads them.
const valuesLabel = v1alpha1.Prefix + "values-for"

func (c *Client) secrets(namespace string) dynamic.ResourceInterface {
	return c.dynamic.Resource(corev1.SchemeGroupVersion.WithResource("secrets")).Namespace(namespace)
}

// PutValues stores values where the Fleet agent reads them, so that they pass through no Fleet object.
func (c *Client) PutValues(ctx context.Context, namespace, fleetObject, name, key string, values []byte) error {
	defer c.Close()
	if namespace != metav1.NamespaceSystem {
		object := namespaceObject(namespace)
		if err := c.create(ctx, object.Ref, object.JSON); err != nil && !apierrors.IsAlreadyExists(err) {
			return fmt.Errorf("create %s: %w", object.Describe(), c.check(ctx, err))
		}
	}
	secret := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "v1", "kind": "Secret", "data": map[string]any{key: values}}}
	secret.SetName(name)
	secret.SetLabels(map[string]string{valuesLabel: fleetObject})
	if _, err := c.secrets(namespace).Apply(ctx, name, secret, metav1.ApplyOptions{FieldManager: fieldManager, Force: true}); err != nil {
		return fmt.Errorf("write Secret %s/%s: %w", namespace, name, c.check(ctx, err))
	}
	return nil
}

// PutValuesOnce is PutValues unless the Secret exists. It returns what is stored.
func (c *Client) PutValuesOnce(ctx context.Context, namespace, fleetObject, name, key string, values []byte) ([]byte, error) {
	secret, err := c.secrets(namespace).Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return values, c.PutValues(ctx, namespace, fleetObject, name, key, values)
	} else if err != nil {
		return nil, fmt.Errorf("read Secret %s/%s: %w", namespace, name, c.check(ctx, err))
	}
	stored, _, _ := unstructured.NestedString(secret.Object, "data", key)
	return base64.StdEncoding.DecodeString(stored)
}

// DropValues deletes the values of a Fleet object, but for the Secret named keep and those that add a suffix to that.
func (c *Client) DropValues(ctx context.Context, namespace, fleetObject, keep string) error {
	list, err := c.secrets(namespace).List(ctx, metav1.ListOptions{LabelSelector: valuesLabel + "=" + fleetObject})
	for i := 0; err == nil && i < len(list.Items); i++ {
		if name := list.Items[i].GetName(); name != keep && !strings.HasPrefix(name, keep+"-") {
			err = c.secrets(namespace).Delete(ctx, name, metav1.DeleteOptions{})
		}
	}
	if err != nil {
		return fmt.Errorf("delete the old values of %s: %w", fleetObject, c.check(ctx, err))
	}
	return nil
}
