package engine

import (
	"context"
	"errors"
	"fmt"

	"github.com/fitout-dev/fitout/internal/core/render"
)

// childFlag is the only argument of a worker. It has a flag's form so that a
// program that lacks ServeIfChild stops at it instead of running again.
const childFlag = "--fitout-render-worker"

// exitOutOfMemory is a worker's exit code when it finds itself over its limit.
const exitOutOfMemory = 3

type operation int

const (
	opText operation = iota
	opYAML
	opHelm
	opKustomize
	opChartFiles
	opChartCRDs
	opClassPatch
)

// A worker reads Limits and answers with an empty response. After that it answers each request. All are gobs.
type request struct {
	Operation  operation
	Name, Text string
	Data       []byte
	Files      map[string]string
	Chart      render.HelmRequest
}

type response struct {
	Output        []byte
	Name, Version string
	Files         map[string][]byte
	Failed        bool
	Error         string
	OverLimit     bool
	// NeedsArchive asks for the request again, with the chart that it named only by digest.
	NeedsArchive bool
}

func (r response) err() error {
	switch {
	case r.OverLimit:
		return limitError(r.Error)
	case r.Failed:
		return errors.New(r.Error)
	}
	return nil
}

func (r request) run(ctx context.Context, engine Engine) response {
	var out response
	var err error
	switch r.Operation {
	case opText:
		var text string
		text, err = engine.Text(ctx, r.Name, r.Text, r.Data)
		out.Output = []byte(text)
	case opYAML:
		out.Output, err = engine.YAML(ctx, r.Name, r.Text, r.Data)
	case opHelm:
		var result render.HelmResult
		result, err = engine.Helm(ctx, r.Chart)
		out = response{Output: result.Manifests, Name: result.Name, Version: result.Version}
	case opKustomize:
		out.Output, err = engine.Kustomize(ctx, r.Files)
	case opChartFiles:
		out.Files, err = engine.ChartFiles(ctx, r.Data)
	case opChartCRDs:
		out.Output, err = engine.ChartCRDs(ctx, r.Chart.Archive, r.Chart.Digest, r.Chart.Values)
	case opClassPatch:
		out.Output, err = engine.ClassPatch(ctx, r.Text, r.Data)
	default:
		err = fmt.Errorf("unknown operation %d", r.Operation)
	}
	if err != nil {
		return response{Failed: true, Error: shorten(err.Error()), OverLimit: errors.Is(err, ErrLimit), NeedsArchive: errors.Is(err, errNoArchive)}
	}
	return out
}

// shorten bounds a message, which content can make as long as it likes.
func shorten(message string) string {
	const maxRunes = 4000
	if len(message) <= maxRunes {
		return message
	}
	return fmt.Sprintf("%.*s…", maxRunes, message)
}
