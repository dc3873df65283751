package source

import (
	"cmp"
	"fmt"
	"net/netip"
	"net/url"
	"regexp"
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

// refuseLinkLocal also refuses the metadata services that AWS, Google and Alibaba run outside the link-local ranges.
func refuseLinkLocal(target netip.AddrPort) error {
	ip := target.Addr().WithZone("").Unmap()
	if nat64 := netip.MustParsePrefix("64:ff9b::/96"); nat64.Contains(ip) {
		ip = netip.AddrFrom4([4]byte(ip.AsSlice()[12:]))
	}
	metadata := slices.ContainsFunc([]string{"fd00:ec2::/64", "fd20:ce::254/128", "100.100.100.200/32"}, func(prefix string) bool {
		return netip.MustParsePrefix(prefix).Contains(ip)
	})
	if metadata || ip.IsLinkLocalUnicast() || ip.IsLinkLocalMulticast() {
		return fmt.Errorf("%s is a link-local or cloud metadata address, which is refused; serve the source from another address", ip)
	}
	return nil
}

// numericHost matches the spellings of an IPv4 address that Go does not parse and a proxy may.
var numericHost = regexp.MustCompile(`(^|\.)(0x[0-9a-f]*|[0-9]+)$`)
