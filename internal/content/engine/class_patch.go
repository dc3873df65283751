package engine

import (
	"context"
	"text/template"

	"github.com/Masterminds/sprig/v3"
	kjson "k8s.io/apimachinery/pkg/util/json"
)

func (l *local) ClassPatch(ctx context.Context, text string, variables []byte) ([]byte, error) {
	return guarded(ctx, func() ([]byte, error) {
		parsed, err := template.New("template").Funcs(sprig.HermeticTxtFuncMap()).Parse(text)
		if err != nil {
			return nil, err
		}
		var data map[string]any
		if err := kjson.Unmarshal(variables, &data); err != nil {
			return nil, err
		}
		out := &boundedBuffer{limit: l.outputBytes}
		if err := parsed.Execute(out, data); err != nil {
			return nil, err
		}
		return out.buffer.Bytes(), nil
	})
}

// ClassPatch implements Engine.
func (s *Sandbox) ClassPatch(ctx context.Context, text string, variables []byte) ([]byte, error) {
	answer, err := s.do(ctx, "", request{Operation: opClassPatch, Text: text, Data: variables})
	return answer.Output, err
}
