package source

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strconv"
	"time"

	"github.com/fitout-dev/fitout/internal/core/netguard"
	"github.com/fitout-dev/fitout/internal/core/render"
)

const (
	connectTimeout  = 10 * time.Second
	responseTimeout = 30 * time.Second
	maxRedirects    = 10
)

// network makes every request, and applies the rules on where one may go.
type network struct {
	allowed      allowList
	checkAddress netguard.Rule
	proxy        func(*http.Request) (*url.URL, error)
}

func newNetwork(allowed allowList, allowLinkLocal bool) *network {
	n := &network{allowed: allowed, checkAddress: netguard.RefuseLinkLocal, proxy: http.ProxyFromEnvironment}
	if allowLinkLocal {
		n.checkAddress = func(netip.AddrPort) error { return nil }
	}
	return n
}

// get downloads address. The credentials go only to owner's server.
func (n *network) get(ctx context.Context, address, owner *url.URL, credentials render.Credentials, limit int64) ([]byte, error) {
	return n.download(ctx, address, credentials.CA, limit, func(request *http.Request) error {
		if credentials.Private() && mayCarryCredentials(request.URL, owner) {
			request.SetBasicAuth(credentials.Username, credentials.Password)
		}
		return n.allowed.check(request.URL)
	})
}

func (n *network) download(ctx context.Context, address *url.URL, ca []byte, limit int64, prepare func(*http.Request) error) ([]byte, error) {
	client, err := n.client(ca, prepare)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return nil, explain(err)
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, explain(err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, statusError{display(address), response.StatusCode}
	}
	if response.ContentLength > limit {
		return nil, fmt.Errorf("get %s: %w", display(address), tooBig(limit))
	}
	data, err := readAtMost(response.Body, limit)
	if err != nil {
		return nil, fmt.Errorf("get %s: %w", display(address), err)
	}
	return data, nil
}

// client shares no connection with any other. prepare may change or refuse each request, redirected ones too.
func (n *network) client(ca []byte, prepare func(*http.Request) error) (*http.Client, error) {
	roots, err := rootsWith(ca)
	if err != nil {
		return nil, err
	}
	dialer := &net.Dialer{Timeout: connectTimeout, Control: n.checkAddress.Control}
	transport := &http.Transport{
		Proxy:                 n.checkedProxy,
		DialContext:           dialer.DialContext,
		TLSClientConfig:       &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12},
		TLSHandshakeTimeout:   connectTimeout,
		ResponseHeaderTimeout: responseTimeout,
		DisableKeepAlives:     true,
		// Some servers label a .tgz as gzip-encoded, and unpacking it would change its digest.
		DisableCompression: true,
	}
	return &http.Client{Transport: preparedTransport{transport, prepare}, CheckRedirect: checkRedirect}, nil
}

// rootsWith returns nil, which stands for the system's roots, if there is nothing to add.
func rootsWith(ca []byte) (*x509.CertPool, error) {
	if len(ca) == 0 {
		return nil, nil
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	if !roots.AppendCertsFromPEM(ca) {
		return nil, errors.New("the CA holds no PEM certificate; check ca.crt in the Secret")
	}
	return roots, nil
}

type preparedTransport struct {
	next    http.RoundTripper
	prepare func(*http.Request) error
}

func (t preparedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Header.Set("User-Agent", "fitout")
	if err := t.prepare(request); err != nil {
		return nil, err
	}
	return t.next.RoundTrip(request)
}

func checkRedirect(request *http.Request, via []*http.Request) error {
	if len(via) >= maxRedirects {
		return errors.New("there are too many redirects")
	}
	if via[len(via)-1].URL.Scheme == "https" && request.URL.Scheme != "https" {
		return errors.New("a redirect from HTTPS to plain HTTP is refused")
	}
	request.Header.Del("Referer")
	// Go would pass it on to another port or a subdomain.
	if !sameOrigin(request.URL, via[0].URL) {
		request.Header.Del("Authorization")
	}
	return nil
}

// checkedProxy checks the target of a proxied request, because the dialler sees only the proxy's address.
func (n *network) checkedProxy(request *http.Request) (*url.URL, error) {
	proxy, err := n.proxy(request)
	if proxy == nil || err != nil {
		return nil, err
	}
	targetPort, err := strconv.ParseUint(port(request.URL), 10, 16)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(request.Context(), connectTimeout)
	defer cancel()
	return proxy, n.checkAddress.CheckHost(ctx, request.URL.Hostname(), uint16(targetPort), net.DefaultResolver.LookupNetIP)
}

// statusError repeats nothing that the server sent but the code.
type statusError struct {
	address string
	code    int
}

func (e statusError) Error() string {
	message := fmt.Sprintf("get %s: %d %s", e.address, e.code, http.StatusText(e.code))
	switch e.code {
	case http.StatusUnauthorized, http.StatusForbidden:
		return message + "; check the username and password in the source's Secret"
	case http.StatusNotFound:
		return message + "; check the URL and the version"
	}
	return message
}

func (e statusError) Is(target error) bool {
	return target == fs.ErrNotExist && e.code == http.StatusNotFound
}

// explain rewords a failed request without its query, which is often a signature,
// and without the local port, which would make every retry's message differ.
func explain(err error) error {
	var failed *url.Error
	if !errors.As(err, &failed) {
		return err
	}
	cause := failed.Err
	if socket := new(net.OpError); errors.As(cause, &socket) {
		cause = socket.Err
	}
	if refusal := netguard.Refusal(""); errors.As(cause, &refusal) {
		cause = fmt.Errorf("%w, which is refused; serve the source from another address", refusal)
	}
	if errors.As(cause, new(x509.UnknownAuthorityError)) {
		cause = fmt.Errorf("%w; give the server's CA as ca.crt in the source's Secret", cause)
	}
	if address, err := url.Parse(failed.URL); err == nil {
		return fmt.Errorf("get %s: %w", display(address), cause)
	}
	return cause
}
