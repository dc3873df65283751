package workload

import (
	"context"
	"net/http"
	"time"
)

// slowAfter is far beyond a healthy API server's answer, and far short of requestTimeout.
const slowAfter = time.Second

type slowKey struct{}

// OnSlow returns a context whose reads call back, from another goroutine, when a cluster is slow to answer.
// Writes do not: a large one is slow on a healthy cluster too.
func OnSlow(ctx context.Context, callback func()) context.Context {
	return context.WithValue(ctx, slowKey{}, callback)
}

// watchingSpeed makes those calls.
type watchingSpeed struct{ next http.RoundTripper }

func (w watchingSpeed) RoundTrip(request *http.Request) (*http.Response, error) {
	if callback, ok := request.Context().Value(slowKey{}).(func()); ok && request.Method == http.MethodGet {
		defer time.AfterFunc(slowAfter, callback).Stop()
	}
	return w.next.RoundTrip(request)
}

// WrappedRoundTripper lets Close find the connections.
func (w watchingSpeed) WrappedRoundTripper() http.RoundTripper { return w.next }
