package cluster

import (
	"fmt"
	"net/netip"
	"slices"
)

const (
	ipv4 = "ipv4"
	ipv6 = "ipv6"
)

func (v *View) findCIDRs() {
	network := v.Cluster.Spec.ClusterNetwork
	v.Facts.PodCIDRs = v.checkedCIDRs("PodCIDRs", "pods", network.Pods.CIDRBlocks)
	v.Facts.ServiceCIDRs = v.checkedCIDRs("ServiceCIDRs", "services", network.Services.CIDRBlocks)
}

func (v *View) checkedCIDRs(fact, field string, cidrs []string) []string {
	for _, cidr := range cidrs {
		if _, err := parseCIDR(cidr); err != nil {
			v.need(part{unknown: fmt.Sprintf("spec.clusterNetwork.%s.cidrBlocks: %v; correct it", field, err)}, fact)
			return []string{}
		}
	}
	return append([]string{}, cidrs...)
}

func parseCIDR(text string) (string, error) {
	if _, err := netip.ParsePrefix(text); err != nil {
		return "", fmt.Errorf("%q is not a CIDR such as 10.0.0.0/16", text)
	}
	return text, nil
}

// findIPFamilies follows the pod CIDRs, else the service CIDRs, overridden or not.
func (v *View) findIPFamilies() {
	cidrs, why := v.Facts.PodCIDRs, v.Unknown["Facts.PodCIDRs"]
	if len(cidrs) == 0 && why == "" {
		cidrs, why = v.Facts.ServiceCIDRs, v.Unknown["Facts.ServiceCIDRs"]
	}
	if why != "" {
		v.note("Facts.IPFamilies", part{unknown: why})
		return
	}
	for _, cidr := range cidrs {
		family := ipv4
		if prefix, err := netip.ParsePrefix(cidr); err == nil && prefix.Addr().Is6() {
			family = ipv6
		}
		if !slices.Contains(v.Facts.IPFamilies, family) {
			v.Facts.IPFamilies = append(v.Facts.IPFamilies, family)
		}
	}
	if len(cidrs) == 0 {
		v.Facts.IPFamilies = []string{ipv4}
	}
}
