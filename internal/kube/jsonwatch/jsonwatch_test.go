package jsonwatch

import (
	"bufio"
	"io"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/tidwall/gjson"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
)

func TestEvents(t *testing.T) {
	g := NewWithT(t)
	const text = `{"type":"ADDED","object":{"spec":{"a":"}\n"}}}
{"type":"ERROR","object":{"apiVersion":"v1","kind":"Status","status":"Failure","reason":"Expired","code":410}}
{"type":"ADDED","object":{"metadata":
{"type":"ADDED","object":{}`
	stream := events{lines: bufio.NewReaderSize(strings.NewReader(text), 16), convert: func(object gjson.Result) (runtime.Object, error) {
		return &runtime.Unknown{Raw: []byte(object.Raw)}, nil
	}}
	kind, object, err := stream.Decode()
	g.Expect([]any{kind, err}).To(HaveExactElements(watch.Added, BeNil()))
	g.Expect(object).To(HaveField("Raw", BeEquivalentTo(`{"spec":{"a":"}\n"}}`)))
	_, object, _ = stream.Decode()
	g.Expect(apierrors.IsResourceExpired(apierrors.FromObject(object))).To(BeTrue())
	_, _, err = stream.Decode()
	g.Expect(err).To(MatchError(ContainSubstring("not an event")))
	_, _, err = stream.Decode()
	g.Expect(err).To(MatchError(io.EOF), "a line that is cut off is no event")
}
