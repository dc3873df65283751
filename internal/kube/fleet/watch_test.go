package fleet

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
)

func decoderOf(text string) *eventDecoder {
	return &eventDecoder{stream: jsontext.NewDecoder(strings.NewReader(text)), convert: func(text []byte) runtime.Object {
		return parse[metav1.PartialObjectMetadata](text)
	}}
}

func TestEventsAreDecoded(t *testing.T) {
	g := NewWithT(t)
	events := decoderOf(`{"type":"ADDED","object":{"kind":"Bundle","metadata":{"name":"odd","generation":"text"}}}
		{"type":"ERROR","object":{"apiVersion":"v1","kind":"Status","status":"Failure","reason":"Expired","code":410}}`)
	kind, object, err := events.Decode()
	g.Expect([]any{kind, err}).To(HaveExactElements(watch.Added, BeNil()), "a field that does not fit stops no watch")
	g.Expect(object).To(And(HaveField("Kind", "Bundle"), HaveField("Name", "odd")))
	_, object, _ = events.Decode()
	g.Expect(apierrors.IsResourceExpired(apierrors.FromObject(object))).To(BeTrue())
	_, _, err = events.Decode()
	g.Expect(err).To(BeIdenticalTo(io.EOF))

	_, _, err = decoderOf(`{"type":"ADDED","object":{}`).Decode()
	g.Expect(err).To(BeIdenticalTo(io.ErrUnexpectedEOF), "an event that is cut off is no event, and the watch resumes")
	_, _, err = decoderOf(`<html>`).Decode()
	g.Expect(err).To(MatchError(ContainSubstring("invalid character")))
}

func TestAListIsReadInPages(t *testing.T) {
	g := NewWithT(t)
	var queries []string
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		queries = append(queries, r.URL.RawQuery)
		if strings.HasSuffix(r.URL.Path, "/helmops") {
			fmt.Fprint(w, `{}`)
			return
		}
		if strings.Contains(r.Header.Get("Accept"), "PartialObjectMetadataList") {
			fmt.Fprint(w, `{"metadata":{"resourceVersion":"8"},"items":null}`)
			return
		}
		next := map[string]string{"": "more"}[r.URL.Query().Get("continue")]
		fmt.Fprintf(w, `{"metadata":{"resourceVersion":"7","continue":%q},"items":[{"metadata":{"name":"b%d"}}]}`, next, len(queries))
	}))
	defer server.Close()
	api, err := connect(&rest.Config{Host: server.URL})
	g.Expect(err).To(Succeed())
	list := func(kind Kind) (runtime.Object, error) {
		return newWatched(api, kind.resource(), "ours", summarizeWritten, nil).list(t.Context(), metav1.ListOptions{})
	}
	g.Expect(list(KindBundle)).To(And(HaveField("ResourceVersion", "7"), HaveField("Items", HaveExactElements(HaveField("Name", "b1"), HaveField("Name", "b2")))))
	g.Expect(queries).To(Equal([]string{"labelSelector=ours&limit=50", "continue=more&labelSelector=ours&limit=50"}))
	g.Expect(list(KindHelmOp)).Error().To(MatchError(ContainSubstring("not a list")), "it must not read as if every object were gone")
	g.Expect(watchSources(api).list(t.Context(), metav1.ListOptions{})).To(And(HaveField("ResourceVersion", "8"), HaveField("Items", BeEmpty())))
}
