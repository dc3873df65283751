package engine

import (
	"context"
	"fmt"

	"github.com/fitout-dev/fitout/internal/core/memo"
)

const (
	templateCacheBytes = 8 << 20
	chartCacheBytes    = 48 << 20
)

// local runs requests in this process, and keeps the templates and charts that it has parsed.
type local struct {
	outputBytes int64
	templates   *memo.Cache[*program]
	charts      *memo.Cache[*loadedChart]
}

// Local returns an Engine that works in this process. It bounds output, but not time or memory.
func Local() Engine { return caller(newLocal(DefaultOutputBytes).run) }

func newLocal(outputBytes int64) *local {
	return &local{
		outputBytes: outputBytes,
		templates:   memo.Sized(templateCacheBytes, func(p *program) int { return p.size }),
		charts:      memo.Sized(chartCacheBytes, func(c *loadedChart) int { return c.size }),
	}
}

func (l *local) run(ctx context.Context, _ string, r request) (out response, err error) {
	defer func() {
		// Helm and kustomize panic on some bad input.
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the content cannot be rendered: %v", cause)
		}
		if err != nil {
			out, err = response{}, named(r.Name, err)
		}
	}()
	if err := ctx.Err(); err != nil {
		return out, err
	}
	switch r.Operation {
	case opText:
		out.Output, err = l.execute(r.Text, r.Data, encodings{}, printText)
	case opYAML:
		out.Output, err = l.executeYAML(r.Text, r.Data)
	case opHelm:
		out.Chart, err = l.helm(r.Chart)
	case opKustomize:
		out.Output, err = kustomize(r.Files)
	case opChartFiles:
		out.Files, err = chartFiles(r.Data)
	case opChartCRDs:
		out.Output, err = l.chartCRDs(r.Chart)
	case opClassPatch:
		out.Output, err = l.classPatch(r.Text, r.Data)
	case opPatch:
		out.Output, err = applyPatches(r.Data)
	case opJudge:
		out.Verdicts, err = judge(r.Data)
	}
	if err == nil && int64(len(out.Output)) > l.outputBytes {
		err = outputTooBig(l.outputBytes)
	}
	return out, err
}
