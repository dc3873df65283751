package fleet

import (
	"errors"
	"io"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/watch"
)

// exactIntegers keeps a large integer from becoming a float, which would change a hash of the values.
var exactIntegers = jsonv2.WithUnmarshalers(jsonv2.UnmarshalFunc(func(text []byte, into *map[string]any) error {
	return utiljson.Unmarshal(text, into)
}))

// parse reads an object up to the first field that does not fit, so that one odd object cannot stop the watch of all.
func parse[O any](text []byte) *O {
	object := new(O)
	_ = jsonv2.Unmarshal(text, object, exactIntegers)
	return object
}

// eventDecoder reads a watch. Each change of a Bundle's status brings its whole content,
// which client-go's decoder would go over ten times; BenchmarkWatchEvent compares the two.
type eventDecoder struct {
	body    io.Closer
	stream  *jsontext.Decoder
	convert func(text []byte) runtime.Object
	// event is kept so that its buffer is used again.
	event struct {
		Type   watch.EventType `json:"type"`
		Object jsontext.Value  `json:"object"`
	}
}

func (d *eventDecoder) Decode() (watch.EventType, runtime.Object, error) {
	switch err := jsonv2.UnmarshalDecode(d.stream, &d.event); {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return "", nil, io.ErrUnexpectedEOF // only unwrapped does it resume the watch without a new list
	case err != nil:
		return "", nil, err
	case d.event.Type == watch.Error:
		return watch.Error, parse[metav1.Status](d.event.Object), nil
	}
	return d.event.Type, d.convert(d.event.Object), nil
}

func (d *eventDecoder) Close() { _ = d.body.Close() }
