// Package netguard says which addresses a tenant may not send fitout to: clouds serve a machine's credentials there.
package netguard

import (
	"context"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/net/idna"
)

var (
	// metadata are the services that AWS, Google and Alibaba run outside the link-local ranges.
	metadata = []netip.Prefix{netip.MustParsePrefix("fd00:ec2::/64"), netip.MustParsePrefix("fd20:ce::254/128"), netip.MustParsePrefix("100.100.100.200/32")}
	nat64    = netip.MustParsePrefix("64:ff9b::/96")
	// numericHost matches the spellings of an IPv4 address that Go does not parse and a proxy may.
	numericHost = regexp.MustCompile(`(^|\.)(0x[0-9a-f]*|[0-9]+)$`)
)

// Refusal says why a host is refused. The caller adds the next step.
type Refusal string

func (r Refusal) Error() string { return string(r) }

// Rule returns an error for a target that may not be contacted.
type Rule func(netip.AddrPort) error

// RefuseLinkLocal is the Rule that refuses link-local and cloud metadata addresses.
func RefuseLinkLocal(target netip.AddrPort) error {
	ip := target.Addr().WithZone("").Unmap()
	if nat64.Contains(ip) {
		ip = netip.AddrFrom4([4]byte(ip.AsSlice()[12:]))
	}
	if ip.IsLinkLocalUnicast() || ip.IsLinkLocalMulticast() || slices.ContainsFunc(metadata, func(p netip.Prefix) bool { return p.Contains(ip) }) {
		return Refusal(fmt.Sprintf("%s is a link-local or cloud metadata address", ip))
	}
	return nil
}

// Control is for net.Dialer, which calls it with the very address that it is about to connect to.
func (r Rule) Control(_, address string, _ syscall.RawConn) error {
	target, err := netip.ParseAddrPort(address)
	if err != nil {
		return err
	}
	return r(target)
}

// Lookup resolves a name, as net.Resolver's LookupNetIP does.
type Lookup func(ctx context.Context, network, host string) ([]netip.Addr, error)

// CheckHost checks a host that someone else, such as a proxy, will connect to. A name passes if lookup is nil
// or fails: behind a proxy, often only the proxy can resolve it.
func (r Rule) CheckHost(ctx context.Context, host string, port uint16, lookup Lookup) error {
	if ascii, err := idna.Lookup.ToASCII(host); err == nil {
		host = ascii // as Go's HTTP client does, which turns full-width digits into plain ones
	}
	host = strings.TrimSuffix(strings.ToLower(host), ".")
	if ip, err := netip.ParseAddr(host); err == nil {
		return r(netip.AddrPortFrom(ip, port))
	}
	if numericHost.MatchString(host) {
		return Refusal(fmt.Sprintf("the host %s is neither a name nor an address in the usual form", host))
	}
	if lookup == nil {
		return nil
	}
	addresses, _ := lookup(ctx, "ip", host)
	for _, ip := range addresses {
		if err := r(netip.AddrPortFrom(ip, port)); err != nil {
			return err
		}
	}
	return nil
}
