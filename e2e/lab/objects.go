package lab

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Decode parses YAML or JSON documents, skipping empty ones.
func Decode(text []byte) ([]*unstructured.Unstructured, error) {
	var objects []*unstructured.Unstructured
	decoder := yaml.NewYAMLOrJSONDecoder(bytes.NewReader(text), 4096)
	for {
		var document runtime.RawExtension
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return objects, nil
		} else if err != nil {
			return nil, fmt.Errorf("object %d: %w", len(objects)+1, err)
		}
		if len(document.Raw) == 0 {
			continue
		}
		object := &unstructured.Unstructured{}
		if err := object.UnmarshalJSON(document.Raw); err != nil {
			return nil, fmt.Errorf("object %d: %w", len(objects)+1, err)
		}
		objects = append(objects, object)
	}
}

// Apply writes YAML documents by server-side apply. Namespaced objects that name no namespace
// go in the given one. Namespaces are made as needed.
func (s *Server) Apply(ctx context.Context, namespace string, text []byte) error {
	objects, err := Decode(text)
	if err != nil {
		return err
	}
	for _, object := range objects {
		if err := s.apply(ctx, namespace, object); err != nil {
			return fmt.Errorf("apply %s %s to %s: %w", object.GetKind(), object.GetName(), s.Name, err)
		}
	}
	return nil
}

func (s *Server) apply(ctx context.Context, namespace string, object *unstructured.Unstructured) error {
	namespaced, err := s.Client.IsObjectNamespaced(object)
	if err != nil {
		return err
	}
	if namespaced {
		if object.GetNamespace() == "" {
			object.SetNamespace(namespace)
		}
		if err := ensureNamespace(ctx, s.Client, object.GetNamespace()); err != nil {
			return err
		}
	}
	err = s.Client.Apply(ctx, client.ApplyConfigurationFromUnstructured(object), client.FieldOwner("lab"), client.ForceOwnership)
	if err != nil || object.GetKind() != "CustomResourceDefinition" {
		return err
	}
	crd, err := typed[CRD](object)
	if err != nil {
		return err
	}
	return s.waitServed(ctx, s.Client, crd)
}

// EnsureNamespace makes a namespace unless it exists.
func (s *Server) EnsureNamespace(ctx context.Context, name string) error {
	return ensureNamespace(ctx, s.Client, name)
}

func ensureNamespace(ctx context.Context, c client.Client, name string) error {
	return client.IgnoreAlreadyExists(c.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}))
}

func typed[T any](object *unstructured.Unstructured) (*T, error) {
	result := new(T)
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, result); err != nil {
		return nil, fmt.Errorf("read %s %s: %w", object.GetKind(), object.GetName(), err)
	}
	return result, nil
}

// mergeStatus changes only the fields of status that it is given.
func mergeStatus(ctx context.Context, c client.Client, object client.Object, status any) error {
	patch, err := json.Marshal(map[string]any{"status": status})
	if err != nil {
		return err
	}
	return c.Status().Patch(ctx, object, client.RawPatch(types.MergePatchType, patch))
}
