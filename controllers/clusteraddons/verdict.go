package clusteraddons

import (
	"errors"
	"fmt"
	"time"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/memo"
	"github.com/fitout-dev/fitout/internal/core/plan"
	"github.com/fitout-dev/fitout/internal/core/render"
	"github.com/fitout-dev/fitout/internal/kube/workload"
)

// verdict is how an add-on's recorded target is doing.
type verdict struct {
	state v1alpha1.State
	plan.Problem
	// needsFix says that, although the agent is silent, the add-on is known to be unhealthy.
	needsFix bool
	soaked   bool
	direct   string
	drifted  []string
	steps    []v1alpha1.StepStatus
}

// stop is an error that is a verdict on one add-on. Any other error fails the whole pass.
type stop struct {
	state v1alpha1.State
	plan.Problem
}

func (s stop) Error() string { return s.Message }

func stopf(state v1alpha1.State, reason, format string, args ...any) stop {
	return stop{state, plan.Problem{Reason: reason, Message: fmt.Sprintf(format, args...)}}
}

// retrySoon is for a cause that nothing announces the end of.
const retrySoon = memo.ErrorLife + time.Second

// onWorkload turns an error of the workload cluster into a verdict, so that it stays on that cluster and add-on.
func (p *pass) onWorkload(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.As(err, &workload.UnreachableError{}):
		p.workload, p.unreached = nil, unreachable(err)
		return p.needWorkload()
	}
	p.recheck(retrySoon)
	return stopf(v1alpha1.StateFailed, v1alpha1.ReasonWriteFailed, "on the workload cluster: %v", err)
}

func (p *pass) needWorkload() error {
	switch {
	case p.workload != nil:
		return nil
	case p.refused:
		return stop{v1alpha1.StateBlocked, *p.unreached}
	}
	return stop{v1alpha1.StateWaiting, *p.unreached}
}

func (p *pass) onRender(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, errRendering):
		return stopf(v1alpha1.StateWaiting, v1alpha1.ReasonProgressing, "downloading and rendering its sources")
	case errors.As(err, &render.SourceError{}):
		p.recheck(retrySoon)
		return stopf(v1alpha1.StateFailed, v1alpha1.ReasonSourceUnavailable, "%v", err)
	}
	p.recheck(5 * time.Minute) // it may have run out of time on a busy machine
	return stopf(v1alpha1.StateFailed, v1alpha1.ReasonRenderFailed, "%v", err)
}
