package input

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/fitout-dev/fitout/internal/core/manifest"
	"github.com/fitout-dev/fitout/internal/core/seq"
	"github.com/fitout-dev/fitout/internal/core/style"
)

// Bounds on what one run reports. Reading stops at maxProblems.
const (
	maxProblems = 1000
	maxWarnings = 100
)

// Problem is one mistake in the input.
type Problem struct {
	Position Position
	// Object is zero for a mistake outside any object.
	Object Key
	// Field is a path such as spec.addons[0].name, or empty.
	Field string
	// Message is the cause and the next step.
	Message string
}

// String returns "file:line: Kind namespace/name: field: cause; next step", always as one line.
func (p Problem) String() string {
	parts := []string{p.Position.String(), p.Object.String(), p.Field, p.Message}
	return style.Printable(strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ": "))
}

// Problems are all the mistakes of one run, sorted by position.
type Problems []Problem

func (p Problems) Error() string {
	return strings.Join(p.lines(), "\n")
}

func (p Problems) lines() []string {
	return seq.Map(p, Problem.String)
}

func (p Problems) sorted() Problems {
	slices.SortFunc(p, func(a, b Problem) int {
		return cmp.Or(comparePositions(a.Position, b.Position), cmp.Compare(a.String(), b.String()))
	})
	return slices.Compact(p)
}

func comparePositions(a, b Position) int {
	return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line))
}

// textProblem places an error of package manifest in a file.
func textProblem(file string, err error) Problem {
	if mistake, ok := errors.AsType[*manifest.Error](err); ok {
		return Problem{Position: Position{file, mistake.Line}, Message: mistake.Message}
	}
	return Problem{Position: Position{File: file}, Message: err.Error()}
}

func isLimit(err error) bool {
	mistake, ok := errors.AsType[*manifest.Error](err)
	return ok && mistake.Limit
}

// report gathers the problems and warnings of a run.
type report struct {
	problems     Problems
	warnings     Problems
	moreWarnings int
	// stopped says that a limit ended the reading.
	stopped bool
}

func (r *report) fail(problems ...Problem) {
	kept := min(len(problems), maxProblems-len(r.problems))
	r.problems = append(r.problems, problems[:kept]...)
	r.stopped = r.stopped || kept < len(problems)
}

func (r *report) warn(problems ...Problem) {
	kept := min(len(problems), maxWarnings-len(r.warnings))
	r.warnings = append(r.warnings, problems[:kept]...)
	r.moreWarnings += len(problems) - kept
}

func (r *report) err() error {
	if len(r.problems) == 0 {
		return nil
	}
	full := len(r.problems) == maxProblems
	problems := r.problems.sorted()
	if full {
		problems = append(problems, Problem{Message: fmt.Sprintf("stopped after %d mistakes; fix these and run again", maxProblems)})
	}
	return problems
}

func (r *report) warningLines() []string {
	lines := r.warnings.sorted().lines()
	if r.moreWarnings > 0 {
		lines = append(lines, fmt.Sprintf("%d more warnings are not shown", r.moreWarnings))
	}
	return lines
}

// fieldPath is the keys and list indexes that lead to a field.
type fieldPath []string

func (p fieldPath) String() string {
	var text strings.Builder
	for i, name := range p {
		if _, err := strconv.ParseUint(name, 10, 32); err == nil || strings.ContainsAny(name, "./") {
			fmt.Fprintf(&text, "[%.320s]", name)
			continue
		}
		if i > 0 {
			text.WriteByte('.')
		}
		fmt.Fprintf(&text, "%.320s", name)
	}
	return text.String()
}

func (p fieldPath) child(names ...string) fieldPath {
	return append(slices.Clip(p), names...)
}

func (p fieldPath) last() string {
	if len(p) == 0 {
		return ""
	}
	return p[len(p)-1]
}

func (p fieldPath) within(prefix ...string) bool {
	return len(p) >= len(prefix) && slices.Equal([]string(p[:len(prefix)]), prefix)
}

// pathPart matches a name, or a key or index in brackets.
var pathPart = regexp.MustCompile(`([^.\[]+)|\[([^\]]*)\]?`)

// parsePath reads a path as the API server prints it.
func parsePath(text string) fieldPath {
	var path fieldPath
	for _, part := range pathPart.FindAllStringSubmatch(strings.TrimPrefix(text, "<nil>"), -1) {
		path = append(path, part[1]+part[2])
	}
	return path
}
