package controllers

import (
	"errors"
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
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		leaveToCaller := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
		return deadline{&http.Client{Transport: next, Timeout: limit, CheckRedirect: leaveToCaller}}
	})
	return config
}

// deadline borrows a client's Timeout, which covers the reading of the body too.
type deadline struct{ timed *http.Client }

func (d deadline) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Query().Get("watch") == "true" {
		return d.timed.Transport.RoundTrip(request)
	}
	response, err := d.timed.Do(request)
	return response, errors.Unwrap(err) // the caller's own client names the URL again
}

// WrappedRoundTripper lets client-go find the transport beneath.
func (d deadline) WrappedRoundTripper() http.RoundTripper { return d.timed.Transport }
