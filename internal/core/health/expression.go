package health

import (
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/interpreter"
	"k8s.io/apiserver/pkg/cel/environment"

	"github.com/fitout-dev/fitout/internal/core/memo"
)

// costLimit is in CEL's own units, so the same object gets the same answer on any machine. Real checks cost a few hundred.
const costLimit = 100_000

var (
	errCutOff  = errors.New("it runs too long, and was cut off; make it simpler")
	errMissing = errors.New("the object lacks a field")
)

// language is the CEL of a CRD's validation rules, on an object of any shape.
var language = sync.OnceValues(func() (*cel.Env, error) {
	return environment.MustBaseEnvSet(environment.DefaultCompatibilityVersion()).StoredExpressionsEnv().Extend(cel.Variable("self", cel.DynType))
})

var programs = memo.New[cel.Program](256)

func compile(text string) (cel.Program, error) {
	return programs.Get(text, func() (cel.Program, error) {
		env, err := language()
		if err != nil {
			return nil, err
		}
		tree, issues := env.Parse(text)
		if issues.Err() == nil {
			if computesKeys(tree.NativeRep()) {
				return nil, errors.New("it makes a map with a computed key; write the key out")
			}
			tree, issues = env.Check(tree)
		}
		if issues.Err() != nil {
			first := issues.Errors()[0]
			message, _, _ := strings.Cut(first.Message, " (in container")
			return nil, fmt.Errorf("it does not compile: line %d, column %d: %s", first.Location.Line(), first.Location.Column()+1, message)
		}
		if kind := tree.OutputType(); !kind.IsAssignableType(cel.BoolType) {
			return nil, fmt.Errorf("it gives %s; it must give true or false", kind)
		}
		return env.Program(tree, cel.CostLimit(costLimit))
	})
}

// computesKeys finds {x: x}. Each use of that doubles the size of a type, and CEL's type checker cannot be stopped.
func computesKeys(tree *ast.AST) (found bool) {
	for _, literal := range ast.MatchDescendants(ast.NavigateAST(tree), ast.KindMatcher(ast.MapKind)) {
		for _, entry := range literal.AsMap().Entries() {
			found = found || entry.AsMapEntry().Key().Kind() != ast.LiteralKind
		}
	}
	return found
}

// holds runs an expression on an object. An empty one does not hold.
func holds(text string, object map[string]any) (bool, error) {
	if text == "" {
		return false, nil
	}
	program, err := compile(text)
	if err != nil {
		return false, err
	}
	result, _, err := program.Eval(map[string]any{"self": object})
	if err != nil {
		return false, withoutValues(err, text)
	}
	answer, ok := result.Value().(bool)
	if !ok {
		return false, fmt.Errorf("it gives %s; it must give true or false", result.Type().TypeName())
	}
	return answer, nil
}

// withoutValues words CEL's error anew, because that may quote the object, which may hold a secret.
func withoutValues(err error, expression string) error {
	switch key, missing := strings.CutPrefix(err.Error(), "no such key: "); {
	case errors.As(err, &interpreter.EvalCancelledError{}):
		return errCutOff
	case missing && strings.Contains(expression, key):
		return fmt.Errorf("%w: %s", errMissing, key)
	case missing || strings.HasPrefix(err.Error(), "index out of bounds"):
		return errMissing
	}
	return errors.New("a field has a type or form that it cannot use")
}
