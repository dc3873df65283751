package deliver

import (
	"time"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/memo"
	"github.com/fitout-dev/fitout/internal/core/plan"
)

// stop is why an add-on gets no further in this pass.
type stop struct {
	State v1alpha1.State
	plan.Problem
	// waitsFor names the add-ons that must be ready first.
	waitsFor []string
}

func stopf(state v1alpha1.State, reason plan.Reason, format string, args ...any) *stop {
	return &stop{State: state, Problem: *plan.Problemf(reason, format, args...)}
}

func (s *stop) then(format string, args ...any) *stop {
	s.Problem = *s.Then(format, args...)
	return s
}

func stopIn(state v1alpha1.State, problem *plan.Problem) *stop {
	return &stop{State: state, Problem: *problem}
}

func progressing(format string, args ...any) *stop {
	return stopf(v1alpha1.StateWaiting, v1alpha1.ReasonProgressing, format, args...)
}

func blocked(problem *plan.Problem) *stop { return stopIn(v1alpha1.StateBlocked, problem) }

const (
	// retrySoon is for a cause that nothing announces the end of.
	retrySoon = memo.ErrorLife + time.Second
	// lookAgain is for an object in the way, which a person may remove.
	lookAgain = 30 * time.Second
)

// failed stops an add-on at a read, a render or a write that did not work, and has it tried again.
func (p *pass) failed(problem *plan.Problem) *stop {
	if problem.Reason == v1alpha1.ReasonRenderFailed {
		p.recheck(5 * time.Minute) // it may have run out of time on a busy machine
	} else {
		p.recheck(retrySoon)
	}
	return stopIn(StateOf(problem.Reason), problem)
}

// StateOf is the state of an add-on whose input or write has a problem.
func StateOf(reason plan.Reason) v1alpha1.State {
	switch reason {
	case v1alpha1.ReasonFactUnknown, v1alpha1.ReasonProgressing:
		return v1alpha1.StateWaiting
	case v1alpha1.ReasonConflict, v1alpha1.ReasonConsentNeeded, v1alpha1.ReasonSourceMissing:
		return v1alpha1.StateBlocked
	}
	return v1alpha1.StateFailed
}
