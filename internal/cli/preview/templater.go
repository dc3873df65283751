package preview

import (
	"context"
	"encoding/json"

	"github.com/fitout-dev/fitout/internal/content/engine"
	"github.com/fitout-dev/fitout/internal/core/digest"
	"github.com/fitout-dev/fitout/internal/core/memo"
	"github.com/fitout-dev/fitout/internal/core/render"
)

// UseEngine runs the templates of the classes' patches in an engine, which can stop an endless one. Call it before Describe.
func (w *World) UseEngine(ctx context.Context, e engine.Engine) {
	reads, results := memo.New[[][]string](1024), memo.New[[]byte](4096)
	w.templater = func(text string, variables map[string]any) ([]byte, error) {
		// Clusters differ in few of the variables that one template reads, so most results are shared.
		if paths, err := reads.Get(text, func() ([][]string, error) { return engine.Reads(text) }); err == nil {
			variables = render.Project(variables, paths)
		}
		data, err := json.Marshal(variables)
		if err != nil {
			return nil, err
		}
		return results.Get(digest.Of(32, text, string(data)), func() ([]byte, error) { return e.ClassPatch(ctx, text, data) })
	}
}
