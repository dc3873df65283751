package cluster

import (
	"bytes"
	"slices"
	"text/template"
	"text/template/parse"

	"github.com/Masterminds/sprig/v3"
	"sigs.k8s.io/yaml"

	"github.com/fitout-dev/fitout/internal/core/tree"
)

// Templater runs the template of a class's patch where its time and memory are bounded.
type Templater func(text string, variables map[string]any) ([]byte, error)

func fromTemplate(text string) valueFunc {
	parsed, parseErr := template.New("template").Funcs(sprig.HermeticTxtFuncMap()).Parse(text)
	// Most templates only test a variable, which is not worth a trip to another process.
	harmless := parseErr == nil && (parsed.Tree == nil || isHarmless(parsed.Root))
	return func(variables map[string]any, run Templater) ([]byte, error) {
		var out []byte
		err := parseErr
		switch {
		case err != nil:
		case harmless || run == nil:
			var buffer bytes.Buffer
			err = parsed.Execute(&buffer, variables)
			out = buffer.Bytes()
		default:
			out, err = run(text, variables)
		}
		if err != nil {
			return nil, err
		}
		return yaml.YAMLToJSON(out)
	}
}

// isHarmless reports whether a template has no loop, no recursion and no function that makes more than it is given.
func isHarmless(root parse.Node) bool {
	harmless := true
	tree.Inspect(root, func(node parse.Node) bool {
		switch node := node.(type) {
		case *parse.IdentifierNode:
			harmless = harmless && slices.Contains(harmlessFunctions, node.Ident)
		case *parse.RangeNode, *parse.TemplateNode:
			harmless = false
		}
		return harmless
	})
	return harmless
}

var harmlessFunctions = []string{"and", "or", "not", "eq", "ne", "lt", "le", "gt", "ge", "len", "index", "default", "empty", "hasKey", "semverCompare"}
