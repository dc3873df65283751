// Package engine runs tenants' content: Go templates, Helm charts, kustomizations and CEL.
// None of them can be cancelled, so a Sandbox runs them in child processes that can be killed.
package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/fitout-dev/fitout/internal/core/health"
	"github.com/fitout-dev/fitout/internal/core/render"
)

// Engine is what the renderer needs, and runs ClusterClass patches and health checks too.
type Engine interface {
	render.Engine
	// ClassPatch runs the template of a ClusterClass's patch with the functions and the leniency that Cluster API gives it.
	ClassPatch(ctx context.Context, text string, variables []byte) ([]byte, error)
	// Judge is health.Judge. An expression that passes a limit fails its check.
	Judge(ctx context.Context, question health.Question) ([]health.Verdict, error)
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
	l.Timeout = cmp.Or(l.Timeout, DefaultTimeout)
	l.MemoryBytes = cmp.Or(l.MemoryBytes, DefaultMemoryBytes)
	l.OutputBytes = cmp.Or(l.OutputBytes, DefaultOutputBytes)
	l.Workers = cmp.Or(l.Workers, DefaultWorkers)
	l.Usual = cmp.Or(l.Usual, l.Workers)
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
