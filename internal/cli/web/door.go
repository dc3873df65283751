package web

import (
	"crypto/rand"
	"crypto/subtle"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/fitout-dev/fitout/internal/core/status"
)

// policy lets a page use nothing but this server's own script, style sheet and icon.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

// Door is a port on loopback, with the token that opens it. Whoever gets in acts with the user's kubeconfig.
type Door struct {
	listener net.Listener
	token    string
}

// Listen refuses an address that another machine could reach. Port 0 takes a free one.
func Listen(address string) (*Door, error) {
	parsed, err := netip.ParseAddrPort(strings.Replace(address, "localhost:", "127.0.0.1:", 1))
	if err != nil || !parsed.Addr().IsLoopback() {
		return nil, fmt.Errorf("%q is not a loopback address and port such as 127.0.0.1:8080; to look from another machine, forward that port with ssh -L", address)
	}
	listener, err := net.Listen("tcp", parsed.String())
	if err != nil {
		return nil, fmt.Errorf("%w; choose another port, or 0 for any", err)
	}
	return &Door{listener, rand.Text()}, nil
}

// URL is the one to open.
func (d *Door) URL() string { return d.origin() + "/?token=" + d.token }

func (d *Door) origin() string { return "http://" + d.host() }

// host is as a browser writes it.
func (d *Door) host() string { return strings.TrimSuffix(d.listener.Addr().String(), ":80") }

// Close frees the port.
func (d *Door) Close() { _ = d.listener.Close() }

func (d *Door) opens(token string) bool {
	return subtle.ConstantTimeCompare([]byte(token), []byte(d.token)) == 1
}

// guard keeps out other users of this machine, who lack the token, and other sites' pages, which a browser names in Host or Origin.
func (d *Door) guard(inside http.Handler) http.Handler {
	// Browsers share cookies between ports, so each port has its own.
	name := "fitout-" + strconv.Itoa(d.listener.Addr().(*net.TCPAddr).Port)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", policy)
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("Cross-Origin-Opener-Policy", "same-origin")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")
		switch origin := r.Header.Get("Origin"); {
		case r.Host != d.host() || origin != "" && origin != d.origin():
			turnAway(w, http.StatusForbidden, "this request names another host, or comes from another site")
		case d.opens(r.URL.Query().Get("token")):
			http.SetCookie(w, &http.Cookie{Name: name, Value: d.token, Path: "/", HttpOnly: true, SameSite: http.SameSiteStrictMode})
			inside.ServeHTTP(w, r)
		case slices.ContainsFunc(r.CookiesNamed(name), func(c *http.Cookie) bool { return d.opens(c.Value) }):
			inside.ServeHTTP(w, r)
		default:
			turnAway(w, http.StatusUnauthorized, "this browser lacks the token, which is new at each start")
		}
	})
}

// turnAway answers with a page that needs nothing more from the server.
func turnAway(w http.ResponseWriter, code int, cause string) {
	w.Header().Set("Content-Security-Policy", standalonePolicy+"; frame-ancestors 'none'")
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(code)
	_ = writeStandalone(w, standalone{Title: "Not let in", Refusal: &status.Blocker{ // the browser has gone if this fails
		Message: cause, Next: `open the whole address that "fitout ui" printed on its first line`,
	}})
}
