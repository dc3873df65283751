package engine

import (
	"context"
	"errors"
	"fmt"

	"github.com/fitout-dev/fitout/internal/core/health"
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
	opJudge
	opPatch
)

// request is one call of an Engine, sent to a child as a gob. Before the first, the child is sent its Limits
// and gives an empty response. Name opens the request's errors.
type request struct {
	Operation  operation
	Name, Text string
	Data       []byte
	Files      map[string]string
	Chart      render.HelmRequest
}

type response struct {
	Output    []byte
	Chart     render.HelmResult
	Files     map[string][]byte
	Verdicts  []health.Verdict
	Error     string
	OverLimit bool
	// NeedsArchive asks for the request again, with the chart that it named only by digest.
	NeedsArchive bool
}

func (r response) err() error {
	switch {
	case r.OverLimit:
		return limitError(r.Error)
	case r.Error != "":
		return errors.New(r.Error)
	}
	return nil
}

// failed is the response that takes an error to the parent. Content can make a message as long as it likes, so it is cut.
func failed(err error) response {
	const maxRunes = 4000
	message := err.Error()
	if len(message) > maxRunes {
		message = fmt.Sprintf("%.*s…", maxRunes, message)
	}
	return response{Error: message, OverLimit: errors.Is(err, ErrLimit), NeedsArchive: errors.Is(err, errNoArchive)}
}

// caller is an Engine that puts each call into a request, which this process or a child then runs.
type caller func(ctx context.Context, subject string, next request) (response, error)

func (do caller) Text(ctx context.Context, name, text string, data []byte) (string, error) {
	answer, err := do(ctx, name, request{Operation: opText, Name: name, Text: text, Data: data})
	return string(answer.Output), err
}

func (do caller) YAML(ctx context.Context, name, text string, data []byte) ([]byte, error) {
	answer, err := do(ctx, name, request{Operation: opYAML, Name: name, Text: text, Data: data})
	return answer.Output, err
}

func (do caller) Helm(ctx context.Context, chart render.HelmRequest) (render.HelmResult, error) {
	chart.Digest = digestOr(chart.Digest, chart.Archive)
	answer, err := do(ctx, "render the chart", request{Operation: opHelm, Chart: chart})
	return answer.Chart, err
}

func (do caller) Kustomize(ctx context.Context, files map[string]string) ([]byte, error) {
	answer, err := do(ctx, "kustomize", request{Operation: opKustomize, Name: "kustomize", Files: files})
	return answer.Output, err
}

func (do caller) ChartFiles(ctx context.Context, archive []byte) (map[string][]byte, error) {
	answer, err := do(ctx, "unpack the chart", request{Operation: opChartFiles, Data: archive})
	return answer.Files, err
}

func (do caller) ChartCRDs(ctx context.Context, archive []byte, digest string, values []byte) ([]byte, error) {
	chart := render.HelmRequest{Archive: archive, Digest: digestOr(digest, archive), Values: values}
	answer, err := do(ctx, "read the chart's CRDs", request{Operation: opChartCRDs, Chart: chart})
	return answer.Output, err
}

func (do caller) ClassPatch(ctx context.Context, text string, variables []byte) ([]byte, error) {
	answer, err := do(ctx, "", request{Operation: opClassPatch, Text: text, Data: variables})
	return answer.Output, err
}

// Reads only parses, so it needs no child process.
func (caller) Reads(text string) ([][]string, error) { return Reads(text) }
