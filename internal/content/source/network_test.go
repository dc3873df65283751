package source

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/fitout-dev/fitout/internal/core/render"
	"github.com/fitout-dev/fitout/internal/test/sourcetest"
)

func mustURL(t *testing.T, text string) *url.URL {
	t.Helper()
	address, err := url.Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return address
}

// These addresses are only checked, never dialled.
func TestAddressCheck(t *testing.T) {
	for ip, refused := range map[string]bool{
		"169.254.169.254": true, "169.254.0.1": true, "::ffff:169.254.169.254": true, "64:ff9b::a9fe:a9fe": true,
		"fe80::1%eth0": true, "fd00:ec2::254": true, "fd00:ec2::254%1": true, "fd20:ce::254": true, "100.100.100.200": true,
		"127.0.0.1": false, "10.0.0.1": false, "169.253.0.1": false, "fd00::1": false, "2001:db8::1": false,
	} {
		target := netip.AddrPortFrom(netip.MustParseAddr(ip), 80)
		if err := newNetwork(nil, false).checkAddress(target); (err != nil) != refused {
			t.Errorf("%s: %v, want refused=%t", ip, err, refused)
		}
		if err := newNetwork(nil, true).checkAddress(target); err != nil {
			t.Errorf("%s with link-local allowed: %v", ip, err)
		}
	}
	refusal := newNetwork(nil, false).checkAddress.Control("tcp", "169.254.0.1:80", nil)
	wantError(t, explain(&url.Error{URL: "http://a.example/a", Err: &net.OpError{Err: refusal}}),
		"get http://a.example/a: 169.254.0.1 is a link-local or cloud metadata address, which is refused; serve the source from another address")
}

func TestAllowList(t *testing.T) {
	list, err := parseAllowList([]string{"a.example", "b.example:8443", "*.c.example", "https://d.example/team/", "oci://e.example/team"})
	if err != nil {
		t.Fatal(err)
	}
	for address, allowed := range map[string]bool{
		"http://A.example:81/x": true, "https://a.example.evil.example": false, "https://x.a.example": false,
		"https://b.example:8443": true, "https://b.example": false, "https://x.c.example": true, "https://xc.example": false,
		"https://d.example/team": true, "https://d.example:443/team/x": true, "https://d.example/teams": false, "http://d.example/team/x": false,
		"https://d.example/team/%2e%2e/x": false, "oci://e.example/team/app": true, "oci://e.example/other/app": false,
	} {
		if err := list.check(mustURL(t, address)); (err == nil) != allowed {
			t.Errorf("%s: %v, want allowed=%t", address, err, allowed)
		}
	}
	_, err = New(Options{Allow: []string{"ftp://a.example"}})
	wantError(t, err, "neither a host nor a URL prefix")
}

func TestRulesHoldAfterARedirect(t *testing.T) {
	target := sourcetest.NewRepository(t, sourcetest.Options{})
	front := newServer(t, func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, target.URL+"/index.yaml?signature="+password, http.StatusFound)
	})
	// A loopback port stands in for a refused address.
	guarded := newStore(t, Options{})
	guarded.network.checkAddress = func(address netip.AddrPort) error {
		if strings.HasSuffix(target.URL, address.String()) {
			return errors.New("refused address")
		}
		return nil
	}
	for want, store := range map[string]*Store{
		"refused address":       guarded,
		"not among the allowed": newStore(t, Options{Allow: []string{front.URL}}),
		"only the mirror":       newStore(t, Options{Mirror: front.URL}),
	} {
		_, err := store.File(t.Context(), render.FileSource{URL: front.URL + "/a.yaml", Addon: "a"})
		wantError(t, err, want)
		_, err = store.Chart(t.Context(), render.ChartSource{Name: "oci://" + front.Listener.Addr().String() + "/app", Version: "1.0.0"})
		if err == nil {
			t.Errorf("%s: the registry's redirect was followed", want)
		}
	}
	if target.Requests() != 0 {
		t.Errorf("the target got %d requests", target.Requests())
	}
	downgrade := checkRedirect(&http.Request{URL: mustURL(t, "http://a.example")}, []*http.Request{{URL: mustURL(t, "https://a.example")}})
	wantError(t, downgrade, "plain HTTP")
}

func TestProxiedTargetsAreChecked(t *testing.T) {
	target := sourcetest.NewRepository(t, sourcetest.Options{})
	proxy := newServer(t, func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, "proxied "+r.URL.Path) })
	store := newStore(t, Options{})
	store.network.proxy = http.ProxyURL(mustURL(t, proxy.URL))
	if got, err := store.File(t.Context(), render.FileSource{URL: target.URL + "/a"}); err != nil || string(got.Data) != "proxied /a" {
		t.Errorf("got %q, %v", got.Data, err)
	}
	store.network.checkAddress = func(address netip.AddrPort) error {
		if strings.HasSuffix(target.URL, address.String()) {
			return errors.New("refused address")
		}
		return nil
	}
	_, err := store.File(t.Context(), render.FileSource{URL: target.URL + "/b"})
	wantError(t, err, "refused address")
}

func TestCredentialsStayWithTheirServer(t *testing.T) {
	archive := app(t, "1.0.0")
	var leaks atomic.Int64
	other := newServer(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			leaks.Add(1)
		}
		fmt.Fprint(w, string(archive))
	})
	front := newServer(t, func(w http.ResponseWriter, r *http.Request) {
		switch _, got, _ := r.BasicAuth(); {
		case got != password:
			w.Header().Set("WWW-Authenticate", "Basic")
			w.WriteHeader(http.StatusUnauthorized)
		case r.URL.Path == "/index.yaml":
			fmt.Fprintf(w, "entries: {app: [{version: 1.0.0, urls: ['%s/app.tgz']}]}", other.URL)
		case r.URL.Path == "/v2/app/manifests/1.0.0":
			w.Header().Set("Content-Type", "application/vnd.oci.image.manifest.v1+json")
			fmt.Fprintf(w, `{"layers": [{"mediaType": %q, "digest": "sha256:%s", "size": %d}]}`, chartLayerType, newArtefact(archive).Digest, len(archive))
		default:
			http.Redirect(w, r, other.URL, http.StatusFound)
		}
	})
	registry := "oci://" + front.Listener.Addr().String()
	for _, chart := range []render.ChartSource{{Repo: front.URL, Name: "app"}, {Name: front.URL + "/app.tgz"}, {Repo: registry, Name: "app"}} {
		chart.Version, chart.Credentials = "1.0.0", render.Credentials{Username: "u", Password: password}
		wantChart(t, newStore(t, Options{}), chart, archive)
		wantChart(t, newStore(t, Options{Allow: []string{"127.0.0.1"}}), chart, archive)
	}
	if _, err := newStore(t, Options{Mirror: other.URL}).File(t.Context(), render.FileSource{URL: front.URL + "/a", Addon: "a", Credentials: render.Credentials{Password: password}}); err != nil {
		t.Error(err)
	}
	if leaks.Load() != 0 {
		t.Errorf("the other server got credentials %d times", leaks.Load())
	}
}
