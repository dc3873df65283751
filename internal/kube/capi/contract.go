package capi

import (
	"context"
	"fmt"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/version"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/contract"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/internal/core/seq"
)

const crdResource = "customresourcedefinitions.apiextensions.k8s.io"

// coreVersions are Cluster API's API and contract versions, the preferred one first.
var coreVersions = []string{"v1beta2", "v1beta1"}

func coreKind(kind string) schema.GroupKind {
	return clusterv1.GroupVersion.WithKind(kind).GroupKind()
}

// crdName returns the name that the provider contract prescribes for a kind's CRD.
func crdName(kind schema.GroupKind) string { return contract.CalculateCRDName(kind.Group, kind.Kind) }

// resolve returns the resource and version in which to read a CRD's objects.
func resolve(ctx context.Context, from client.Reader, name string) (schema.GroupVersionResource, error) {
	u := &unstructured.Unstructured{}
	u.SetGroupVersionKind(apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinition"))
	if err := from.Get(ctx, client.ObjectKey{Name: name}, u); err != nil {
		return schema.GroupVersionResource{}, err
	}
	crd := &apiextensionsv1.CustomResourceDefinition{}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(u.Object, crd); err != nil {
		return schema.GroupVersionResource{}, fmt.Errorf("decode the CRD %s: %w", name, err)
	}
	chosen, err := versionOf(crd)
	return schema.GroupVersionResource{Group: crd.Spec.Group, Version: chosen, Resource: crd.Spec.Names.Plural}, err
}

// versionOf goes by the contract labels. A kind without them is read only if it is in one of Cluster API's groups:
// a Cluster's owner must not be able to point fitout at any other.
func versionOf(crd *apiextensionsv1.CustomResourceDefinition) (string, error) {
	var served []string
	for _, v := range crd.Spec.Versions {
		if v.Served {
			served = append(served, v.Name)
		}
	}
	slices.SortFunc(served, func(a, b string) int { return version.CompareKubeAwareVersionStrings(b, a) })
	core := clusterv1.GroupVersion.Group
	preferences := seq.Map(coreVersions, func(v string) []string { return strings.Split(crd.Labels[core+"/"+v], "_") })
	if crd.Spec.Group == core {
		preferences = append(preferences, coreVersions)
	} else if strings.HasSuffix(crd.Spec.Group, "."+core) {
		preferences = append(preferences, served)
	}
	for _, allowed := range preferences {
		if at := slices.IndexFunc(served, func(v string) bool { return slices.Contains(allowed, v) }); at >= 0 {
			return served[at], nil
		}
	}
	return "", fmt.Errorf("the CRD %s serves no version of Cluster API's contract; label it %s/v1beta2 with one", crd.Name, core)
}

// explain names the permission that a refused request lacks.
func explain(err error, resource string) error {
	if apierrors.IsForbidden(err) {
		return fmt.Errorf("access is forbidden; allow fitout to get, list and watch %s", resource)
	}
	return err
}
