package render

import (
	"context"

	"github.com/fitout-dev/fitout/internal/core/inventory"
)

// Engine renders content without access to files, the environment or the network. It is safe for concurrent use.
type Engine interface {
	// Text runs a Go template on data, a JSON object, and returns what it prints. name appears in errors.
	Text(ctx context.Context, name, text string, data []byte) (string, error)
	// YAML runs a Go template that prints YAML. A string that an action prints stays that string, whatever it holds,
	// unless the template encoded or indented it. The result has one line of JSON for each document that is not empty.
	YAML(ctx context.Context, name, text string, data []byte) ([]byte, error)
	// Helm renders a chart as helm template does.
	Helm(ctx context.Context, request HelmRequest) (HelmResult, error)
	// Kustomize builds the kustomization at the root of files and returns a YAML stream.
	Kustomize(ctx context.Context, files map[string]string) ([]byte, error)
	// Patch applies patches as a kustomization does.
	Patch(ctx context.Context, request PatchRequest) (PatchResult, error)
	// Reads returns the paths into the data that a template may read.
	Reads(text string) ([][]string, error)
	// ChartFiles unpacks a chart. Paths are relative to the chart's root.
	ChartFiles(ctx context.Context, archive []byte) (map[string][]byte, error)
	// ChartCRDs returns the crds folders of a chart and of the subcharts that values enable, as a YAML stream.
	ChartCRDs(ctx context.Context, archive []byte, digest string, values []byte) ([]byte, error)
}

// HelmRequest is one rendering of a chart.
type HelmRequest struct {
	// Archive is the chart's .tgz.
	Archive []byte
	// Digest identifies Archive in caches. Left empty, it is computed.
	Digest string
	// Release and Namespace are the release's.
	Release, Namespace string
	// Kubernetes is the cluster's version, such as 1.34 or v1.34.3+rke2r1. Left empty, the chart's kubeVersion is not checked.
	Kubernetes string
	Helm       Helm
	// APIs are served besides the defaults of that version or, with AllAPIs, in their place.
	APIs    []string
	AllAPIs bool
	// Objects answer lookups, as JSON. One that does not exist is empty.
	Objects    map[inventory.Ref][]byte
	SkipSchema bool
	// Steady puts stand-ins where the chart would generate keys, passwords or times. The result is for comparing only.
	Steady bool
	// Values is a JSON object. A null removes the chart's default.
	Values []byte
	// Nonce tells apart renders that must not share their random values.
	Nonce string
}

// HelmResult is a rendered chart.
type HelmResult struct {
	// Name and Version are from Chart.yaml.
	Name, Version string
	// Manifests is the templates' output in Helm's install order, without hooks and notes.
	Manifests []byte
	// Hooks are the documents that Helm runs around an install, upgrade, rollback or removal. Tests are left out.
	Hooks []byte
	Open  Open
}

// Project returns the parts of data that paths name, and those of their parents that exist. A template renders the
// same from the projection of its Reads as from the whole. The result shares subtrees with data.
func Project(data map[string]any, paths [][]string) map[string]any {
	projection := map[string]any{}
	below := map[string][][]string{}
	for _, path := range paths {
		if len(path) == 0 {
			return data
		}
		below[path[0]] = append(below[path[0]], path[1:])
	}
	for key, rest := range below {
		value, ok := data[key]
		if !ok {
			continue
		}
		if fields, isMap := value.(map[string]any); isMap && fields != nil {
			value = Project(fields, rest)
		}
		projection[key] = value
	}
	return projection
}
