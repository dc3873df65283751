package plan

import (
	"fmt"
	"strings"
)

// Reason is one of the API's reasons.
type Reason string

// Problem is why an add-on cannot go ahead. Code acts on its reason, and never reads its message.
type Problem struct {
	Reason Reason
	// Message names the object and the cause, and ends with Next.
	Message string
	// Next is what to do, where that is known.
	Next string
}

// Problemf formats a Problem.
func Problemf(reason Reason, format string, args ...any) *Problem {
	return &Problem{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// Then adds what to do.
func (p *Problem) Then(format string, args ...any) *Problem {
	next := fmt.Sprintf(format, args...)
	return &Problem{Reason: p.Reason, Message: p.Message + "; " + next, Next: next}
}

// Cause is the message without what to do.
func (p Problem) Cause() string { return strings.TrimSuffix(p.Message, "; "+p.Next) }
