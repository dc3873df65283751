// Package engine runs tenants' content: Go templates, Helm charts and kustomizations.
// None of the three can be cancelled, so a Sandbox runs them in child processes that can be killed.
package engine

import (
	"context"
	"errors"
	"fmt"
	"time"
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
	// ClassPatch runs the template of a ClusterClass's patch with the functions and the leniency that Cluster API gives it.
	ClassPatch(ctx context.Context, text string, variables []byte) ([]byte, error)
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
	// Kubernetes is the cluster's version, such as 1.34. Left empty, the chart's kubeVersion is not checked.
	Kubernetes string
	// Values is a JSON object. A null removes the chart's default.
	Values []byte
}

// HelmResult is a rendered chart.
type HelmResult struct {
	// Name and Version are from Chart.yaml.
	Name, Version string
	// Manifests is the templates' output in Helm's install order, without hooks and notes.
	Manifests []byte
}

// The limits that apply where Limits leaves one at zero.
const (
	DefaultTimeout     = 15 * time.Second
	DefaultMemoryBytes = 512 << 20
	DefaultOutputBytes = 32 << 20
	DefaultWorkers     = 4
)

// Limits bounds what a Sandbox spends.
type Limits struct {
	// Timeout is for one request, from when a worker takes it.
	Timeout time.Duration
	// MemoryBytes is for one worker, and OutputBytes for one result.
	MemoryBytes, OutputBytes int64
	// Workers is the most requests that run at once.
	Workers int
	// Usual is how many run at once while none is slow, and how many processes are kept. By default it is Workers.
	Usual int
}

func (l Limits) withDefaults() Limits {
	if l.Timeout <= 0 {
		l.Timeout = DefaultTimeout
	}
	if l.MemoryBytes <= 0 {
		l.MemoryBytes = DefaultMemoryBytes
	}
	if l.OutputBytes <= 0 {
		l.OutputBytes = DefaultOutputBytes
	}
	if l.Workers <= 0 {
		l.Workers = DefaultWorkers
	}
	if l.Usual <= 0 {
		l.Usual = l.Workers
	}
	return l
}

// ErrLimit matches the errors of content that took too much time, memory or space.
var ErrLimit = errors.New("limit exceeded")

type limitError string

func (e limitError) Error() string { return string(e) }

func (limitError) Is(target error) bool { return target == ErrLimit }

func outputTooBig(limit int64) error {
	return limitError(fmt.Sprintf("the output is over the limit of %s; make it smaller or split the step", size(limit)))
}

func size(bytes int64) string {
	if bytes%(1<<20) == 0 {
		return fmt.Sprintf("%d MiB", bytes>>20)
	}
	return fmt.Sprintf("%d bytes", bytes)
}
