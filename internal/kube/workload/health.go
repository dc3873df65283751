package workload

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/fitout-dev/fitout/internal/core/health"
	"github.com/fitout-dev/fitout/internal/core/inventory"
)

// pageSize bounds the memory that a selector takes, however many objects it matches.
const pageSize = 200

// Judge runs health.Judge, here or in a sandbox.
type Judge func(context.Context, health.Question) ([]health.Verdict, error)

// Health reads what the checks name, and returns the worst verdict.
func (c *Client) Health(ctx context.Context, checks []health.Check, judge Judge) (health.Verdict, error) {
	results := make([]health.Verdict, len(checks))
	err := each(len(checks), func(i int) error {
		var verdicts []health.Verdict
		err := c.pages(ctx, checks[i], func(objects []*unstructured.Unstructured) (err error) {
			question := health.Question{Check: checks[i], Objects: objects, Now: time.Now()}
			if question.Check.ReadyWhen == "" && slices.ContainsFunc(objects, health.Unreported) {
				if question.HasStatus, err = c.hasStatus(ctx, inventory.RefTo(checks[i].ObjectReference)); err != nil {
					return err
				}
			}
			defer watchSpeed(ctx)()
			page, err := judge(ctx, question)
			verdicts = append(verdicts, page...)
			return err
		})
		results[i] = checks[i].Conclude(verdicts)
		return err
	})
	return health.Worst(results), err
}

// pages hands over the objects that a check names. It has none if the cluster lacks the kind.
func (c *Client) pages(ctx context.Context, check health.Check, use func([]*unstructured.Unstructured) error) error {
	ref := inventory.RefTo(check.ObjectReference)
	if check.Selector == nil {
		object, err := c.Get(ctx, ref)
		if object == nil {
			return err
		}
		return use([]*unstructured.Unstructured{object})
	}
	selector, err := metav1.LabelSelectorAsSelector(check.Selector)
	if err != nil {
		return err
	}
	resource, namespace, err := c.locate(ctx, ref)
	if check.Namespace == "" {
		namespace = metav1.NamespaceAll
	}
	for options := (metav1.ListOptions{LabelSelector: selector.String(), Limit: pageSize}); err == nil; {
		list, failed := c.dynamic.Resource(resource).Namespace(namespace).List(ctx, options)
		if err = c.check(ctx, failed); err != nil {
			break
		}
		objects := make([]*unstructured.Unstructured, len(list.Items))
		for i := range list.Items {
			objects[i] = &list.Items[i]
		}
		if err, options.Continue = use(objects), list.GetContinue(); err != nil || options.Continue == "" {
			return err
		}
	}
	if errors.Is(err, errNoKind) || apierrors.IsNotFound(err) {
		return nil
	}
	return fmt.Errorf("list %s: %w", check.Describe(), err)
}

// hasStatus reports whether the kind has a CRD, and that gives it a status.
func (c *Client) hasStatus(ctx context.Context, ref inventory.Ref) (bool, error) {
	if _, builtin := ref.BuiltinScope(); builtin {
		return false, nil
	}
	resource, _, err := c.locate(ctx, ref)
	if err != nil {
		return false, err
	}
	object, err := c.Get(ctx, inventory.Ref{APIVersion: "apiextensions.k8s.io/v1", Kind: "CustomResourceDefinition", Name: resource.GroupResource().String()})
	if object == nil {
		return false, err
	}
	var crd apiextensionsv1.CustomResourceDefinition
	err = runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &crd)
	return definesStatus(crd, resource.Version), err
}

func definesStatus(crd apiextensionsv1.CustomResourceDefinition, version string) bool {
	return slices.ContainsFunc(crd.Spec.Versions, func(v apiextensionsv1.CustomResourceDefinitionVersion) bool {
		var inSchema bool
		if v.Schema != nil && v.Schema.OpenAPIV3Schema != nil { // a CRD from before Kubernetes 1.22 may have none
			_, inSchema = v.Schema.OpenAPIV3Schema.Properties["status"]
		}
		return v.Name == version && (inSchema || v.Subresources != nil && v.Subresources.Status != nil)
	})
}
