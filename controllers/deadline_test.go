package controllers

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
)

func TestARequestEndsAtItsDeadlineAndAWatchDoesNot(t *testing.T) {
	const limit = 200 * time.Millisecond
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if path.Base(r.URL.Path) != "no-answer" {
			w.(http.Flusher).Flush()
		}
		select {
		case <-r.Context().Done():
		case <-time.After(5 * limit):
			fmt.Fprintln(w, `{"type":"ADDED","object":{"apiVersion":"v1","kind":"Namespace"}}`)
		}
	}))
	defer server.Close()
	g := NewWithT(t)
	namespaces := dynamic.NewForConfigOrDie(withDeadline(&rest.Config{Host: server.URL}, limit)).Resource(corev1.SchemeGroupVersion.WithResource("namespaces"))
	for _, name := range []string{"no-answer", "half-an-answer"} {
		g.Expect(namespaces.Get(t.Context(), name, metav1.GetOptions{})).Error().To(MatchError(context.DeadlineExceeded), name)
	}
	events, err := namespaces.Watch(t.Context(), metav1.ListOptions{})
	g.Expect(err).To(Succeed())
	defer events.Stop()
	g.Eventually(events.ResultChan(), "10s").Should(Receive(HaveField("Type", watch.Added)))
}
