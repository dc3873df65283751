package netguard

import (
	"context"
	"errors"
	"net/netip"
	"testing"
)

// These hosts are only checked, never dialled.
func TestCheckHost(t *testing.T) {
	lookup := func(_ context.Context, _, host string) ([]netip.Addr, error) {
		switch host {
		case "good.example":
			return []netip.Addr{netip.MustParseAddr("192.0.2.1")}, nil
		case "mixed.example":
			return []netip.Addr{netip.MustParseAddr("192.0.2.1"), netip.MustParseAddr("169.254.0.1")}, nil
		}
		return nil, errors.New("no such host")
	}
	for host, refused := range map[string]bool{
		"good.example": false, "unknown.example": false, "1.example.com": false, "host1": false, "192.0.2.1": false, "2001:db8::1": false,
		"mixed.example": true, "MIXED.example.": true, "169.254.0.1": true, "169.254.0.1.": true, "fe80::1%eth0": true, "１６９。２５４。０。１": true,
		"2130706433": true, "0x7f000001": true, "0X7F000001": true, "0177.0.0.1": true,
	} {
		if err := Rule(RefuseLinkLocal).CheckHost(t.Context(), host, 443, lookup); errors.As(err, new(Refusal)) != refused || err != nil && !refused {
			t.Errorf("%s: %v, want refused=%t", host, err, refused)
		}
	}
}
