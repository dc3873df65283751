package lab

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/api/crds"
	"github.com/fitout-dev/fitout/e2e/lab/tools"
)

// clusterctlLabel makes a CRD's objects visible to clusterctl move.
const clusterctlLabel = "clusterctl.cluster.x-k8s.io"

// ReadCRDs reads a file of CRDs.
func ReadCRDs(path string) ([]*CRD, error) {
	return readCRDs(os.DirFS(filepath.Dir(path)), filepath.Base(path))
}

// FitoutCRDs returns fitout's own CRDs.
func FitoutCRDs() ([]*CRD, error) { return readCRDs(crds.Files, "*.yaml") }

// CAPICRDs returns Cluster API's core CRDs of the given kinds, or all, cut down to one version
// so that they need no conversion webhook.
func CAPICRDs(ctx context.Context, version string, kinds ...string) ([]*CRD, error) {
	all, err := capiCRDs(ctx, kinds...)
	if err != nil {
		return nil, err
	}
	var result []*CRD
	for _, crd := range all {
		crd.Spec.Versions = slices.DeleteFunc(crd.Spec.Versions, func(v apiextensionsv1.CustomResourceDefinitionVersion) bool {
			return v.Name != version
		})
		if len(crd.Spec.Versions) == 1 {
			only := &crd.Spec.Versions[0]
			only.Served, only.Storage, only.Deprecated = true, true, false
			result = append(result, crd)
		}
	}
	if len(result) == 0 {
		return nil, fmt.Errorf("Cluster API has no version %q; use v1beta1 or v1beta2", version)
	}
	return result, nil
}

// capiCRDs reads only the files asked for, since each is slow to parse.
func capiCRDs(ctx context.Context, kinds ...string) ([]*CRD, error) {
	config, err := tools.CAPIConfig(ctx)
	if err != nil {
		return nil, err
	}
	patterns := []string{"*.yaml"}
	if len(kinds) > 0 {
		patterns = nil
		for _, kind := range kinds {
			patterns = append(patterns, "*_"+plural(kind)+".yaml")
		}
	}
	all, err := readCRDs(os.DirFS(filepath.Join(config, "crd", "bases")), patterns...)
	for _, crd := range all {
		crd.Labels = map[string]string{clusterctlLabel: "", clusterv1.ProviderNameLabel: "cluster-api"}
	}
	return all, err
}

func readCRDs(files fs.FS, patterns ...string) ([]*CRD, error) {
	var result []*CRD
	for _, pattern := range patterns {
		names, err := fs.Glob(files, pattern)
		if err != nil || len(names) == 0 {
			return nil, fmt.Errorf("no file of CRDs matches %s", pattern)
		}
		for _, name := range names {
			found, err := readCRDFile(files, name)
			if err != nil {
				return nil, fmt.Errorf("read CRDs from %s: %w", name, err)
			}
			result = append(result, found...)
		}
	}
	return result, nil
}

func readCRDFile(files fs.FS, name string) ([]*CRD, error) {
	text, err := fs.ReadFile(files, name)
	if err != nil {
		return nil, err
	}
	objects, err := Decode(text)
	if err != nil {
		return nil, err
	}
	result := make([]*CRD, len(objects))
	for i, object := range objects {
		if result[i], err = typed[CRD](object); err != nil {
			return nil, err
		}
	}
	return result, nil
}

// OnlyKinds returns the CRDs of the given kinds.
func OnlyKinds(all []*CRD, kinds ...string) []*CRD {
	return slices.DeleteFunc(slices.Clone(all), func(crd *CRD) bool { return !slices.Contains(kinds, crd.Spec.Names.Kind) })
}

// ProviderCRDs returns schemaless, namespaced CRDs with a status subresource for kinds of a Cluster API provider,
// such as ("infrastructure.cluster.x-k8s.io/v1beta2", "AWSCluster"). They are labelled for both contracts.
func ProviderCRDs(apiVersion string, kinds ...string) []*CRD {
	group, version, _ := strings.Cut(apiVersion, "/")
	result := make([]*CRD, len(kinds))
	for i, kind := range kinds {
		result[i] = &CRD{
			ObjectMeta: metav1.ObjectMeta{
				Name:   plural(kind) + "." + group,
				Labels: map[string]string{"cluster.x-k8s.io/v1beta1": version, "cluster.x-k8s.io/v1beta2": version, clusterctlLabel: ""},
			},
			Spec: apiextensionsv1.CustomResourceDefinitionSpec{
				Group: group,
				Scope: apiextensionsv1.NamespaceScoped,
				Names: apiextensionsv1.CustomResourceDefinitionNames{Kind: kind, Plural: plural(kind)},
				Versions: []apiextensionsv1.CustomResourceDefinitionVersion{{
					Name: version, Served: true, Storage: true,
					Subresources: &apiextensionsv1.CustomResourceSubresources{Status: &apiextensionsv1.CustomResourceSubresourceStatus{}},
					Schema: &apiextensionsv1.CustomResourceValidation{
						OpenAPIV3Schema: &apiextensionsv1.JSONSchemaProps{Type: "object", XPreserveUnknownFields: new(true)},
					},
				}},
			},
		}
	}
	return result
}

func plural(kind string) string {
	resource, _ := meta.UnsafeGuessKindToResource(schema.GroupVersionKind{Kind: kind})
	return resource.Resource
}

// InstallCRDs creates CRDs and waits until they are served.
func (s *Server) InstallCRDs(ctx context.Context, all ...*CRD) error {
	var group errgroup.Group
	group.SetLimit(4)
	for _, crd := range all {
		group.Go(func() error {
			if err := s.Client.Create(ctx, crd.DeepCopy()); err != nil {
				return fmt.Errorf("install CRD %s: %w", crd.Name, err)
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return s.waitDiscovered(ctx, all)
}

// waitDiscovered waits until a program that starts now would find every kind. The lab's own client remembers kinds that have gone.
func (s *Server) waitDiscovered(ctx context.Context, all []*CRD) error {
	fresh, err := client.New(s.Config, client.Options{})
	if err != nil {
		return err
	}
	for _, crd := range all {
		if err := s.waitServed(ctx, fresh, crd); err != nil {
			return err
		}
	}
	return nil
}

func (s *Server) waitServed(ctx context.Context, to client.Client, crd *CRD) error {
	kind := schema.GroupKind{Group: crd.Spec.Group, Kind: crd.Spec.Names.Kind}
	return s.lab.Wait(ctx, "CRD "+crd.Name, func(context.Context) error {
		for _, version := range crd.Spec.Versions {
			if !version.Served {
				continue
			}
			if _, err := to.RESTMapper().RESTMapping(kind, version.Name); err != nil {
				return err
			}
		}
		return nil
	})
}
