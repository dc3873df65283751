package fleet

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
)

func TestOtherPeoplesBundlesAreWatchedWithoutTheirContent(t *testing.T) {
	g, accepted := NewWithT(t), make(chan string, 2)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		accepted <- r.Header.Get("Accept")
		fmt.Fprint(w, `{"items": []}`)
	}))
	defer server.Close()
	api, err := connect(&rest.Config{Host: server.URL})
	g.Expect(err).To(Succeed())
	sources := watchSources(api)
	g.Expect(sources.list(t.Context(), metav1.ListOptions{})).Error().To(Succeed())
	g.Expect(<-accepted).To(HaveSuffix("as=PartialObjectMetadataList"))
	events, err := sources.watch(t.Context(), metav1.ListOptions{})
	g.Expect(err).To(Succeed())
	events.Stop()
	g.Expect(<-accepted).To(HaveSuffix("as=PartialObjectMetadata"))
}
