// Package jsonwatch reads a watch of custom resources and leaves each object unparsed.
// client-go's decoder goes over the text of each event ten times.
package jsonwatch

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"unsafe"

	"github.com/tidwall/gjson"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
)

// Converter makes an event's object from valid JSON. The next event overwrites the text, so it must copy what it keeps.
type Converter func(object gjson.Result) (runtime.Object, error)

// Open starts a watch on the resource that the request names.
func Open(ctx context.Context, request *rest.Request, options metav1.ListOptions, convert Converter) (watch.Interface, error) {
	options.Watch = true
	body, err := Stream(ctx, request, options)
	if err != nil {
		return nil, err
	}
	decoder := &events{body: body, lines: bufio.NewReaderSize(body, 64<<10), convert: convert}
	return watch.NewStreamWatcher(decoder, apierrors.NewClientErrorReporter(http.StatusInternalServerError, http.MethodGet, "ClientWatchDecoding")), nil
}

// Stream sends a list or watch request, and returns its answer as JSON.
func Stream(ctx context.Context, request *rest.Request, options metav1.ListOptions) (io.ReadCloser, error) {
	return request.SetHeader("Accept", runtime.ContentTypeJSON).SpecificallyVersionedParams(&options, metav1.ParameterCodec, metav1.SchemeGroupVersion).Stream(ctx)
}

// events reads a watch, which has one event to a line.
type events struct {
	body    io.Closer
	lines   *bufio.Reader
	convert Converter
	buffer  []byte
}

// line is valid until the next call. Each change of a Bundle's status brings its whole content, which is not worth a copy.
func (e *events) line() (string, error) {
	for e.buffer = e.buffer[:0]; ; {
		piece, err := e.lines.ReadSlice('\n')
		if e.buffer = append(e.buffer, piece...); !errors.Is(err, bufio.ErrBufferFull) {
			return unsafe.String(unsafe.SliceData(e.buffer), len(e.buffer)), err
		}
	}
}

func (e *events) Decode() (watch.EventType, runtime.Object, error) {
	line, err := e.line()
	if err != nil {
		return "", nil, err
	}
	kind, text := watch.EventType(strings.Clone(gjson.Get(line, "type").Str)), gjson.Get(line, "object")
	switch {
	case !gjson.Valid(line) || !text.IsObject():
		return "", nil, errors.New("a line of the watch is not an event in JSON")
	case kind == watch.Error:
		status := &metav1.Status{}
		return kind, status, utiljson.Unmarshal([]byte(text.Raw), status)
	}
	object, err := e.convert(text)
	return kind, object, err
}

func (e *events) Close() { _ = e.body.Close() }
