package controllers

import (
	"context"
	"io"
	"net/http"
	"time"

	"k8s.io/client-go/rest"
)

// requestDeadline is a little over the minute after which the API server ends a request itself.
const requestDeadline = 70 * time.Second

// withDeadline ends every request but a watch after that time. One whose answer is lost on the way
// would otherwise hold its cluster or set for ever. The config's own Timeout would cut watches too.
func withDeadline(config *rest.Config, limit time.Duration) *rest.Config {
	config = rest.CopyConfig(config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return deadline{next, limit} })
	return config
}

type deadline struct {
	next  http.RoundTripper
	limit time.Duration
}

func (d deadline) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Query().Get("watch") == "true" {
		return d.next.RoundTrip(request)
	}
	ctx, cancel := context.WithTimeout(request.Context(), d.limit)
	response, err := d.next.RoundTrip(request.WithContext(ctx))
	if err != nil {
		cancel()
		return nil, err
	}
	response.Body = cancellingBody{response.Body, cancel}
	return response, nil
}

// WrappedRoundTripper lets client-go find the transport beneath.
func (d deadline) WrappedRoundTripper() http.RoundTripper { return d.next }

type cancellingBody struct {
	io.ReadCloser
	cancel context.CancelFunc
}

func (b cancellingBody) Close() error {
	defer b.cancel()
	return b.ReadCloser.Close()
}
