package source

import (
	"cmp"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// allowList holds hosts, which have no scheme, and URL prefixes. An empty one allows everything.
type allowList []*url.URL

func parseAllowList(entries []string) (allowList, error) {
	var list allowList
	for _, entry := range entries {
		text := strings.TrimSpace(entry)
		if !strings.Contains(text, "://") {
			text = "//" + text
		}
		rule, err := url.Parse(text)
		if err != nil || rule.Hostname() == "" || rule.User != nil || !slices.Contains([]string{"", "http", "https", "oci"}, rule.Scheme) {
			return nil, fmt.Errorf("the allowed source %q is neither a host nor a URL prefix", entry)
		}
		list = append(list, rule)
	}
	return list, nil
}

func (l allowList) check(address *url.URL) error {
	if len(l) == 0 || slices.ContainsFunc(l, func(rule *url.URL) bool { return covers(rule, address) }) {
		return nil
	}
	return fmt.Errorf("%s is not among the allowed sources; use one that is, or have it added", display(address))
}

func covers(rule, address *url.URL) bool {
	host, want := hostname(address), hostname(rule)
	if domain, wildcard := strings.CutPrefix(want, "*."); host != want && (!wildcard || !strings.HasSuffix(host, "."+domain)) {
		return false
	}
	if rule.Scheme != "" && (rule.Scheme == "http") != (address.Scheme == "http") {
		return false
	}
	if (rule.Scheme != "" || rule.Port() != "") && port(rule) != port(address) {
		return false
	}
	prefix := strings.TrimSuffix(rule.Path, "/")
	// Servers differ in what they take for a step up, so no path with two dots is under a prefix.
	return prefix == "" || strings.HasPrefix(address.Path+"/", prefix+"/") && !strings.Contains(address.Path, "..")
}

func hostname(address *url.URL) string {
	return strings.TrimSuffix(strings.ToLower(address.Hostname()), ".")
}

func port(address *url.URL) string {
	if address.Scheme == "http" {
		return cmp.Or(address.Port(), "80")
	}
	return cmp.Or(address.Port(), "443")
}

func sameOrigin(a, b *url.URL) bool {
	return a.Scheme == b.Scheme && hostname(a) == hostname(b) && port(a) == port(b)
}

// mayCarryCredentials reports whether address is the server that they are for, or its plain upgrade to HTTPS.
func mayCarryCredentials(address, owner *url.URL) bool {
	upgrade := port(owner) == "80" && port(address) == "443" && address.Scheme == "https"
	return sameOrigin(address, owner) || upgrade && hostname(address) == hostname(owner)
}

func isLoopback(address *url.URL) bool {
	ip, err := netip.ParseAddr(address.Hostname())
	return hostname(address) == "localhost" || err == nil && ip.IsLoopback()
}
