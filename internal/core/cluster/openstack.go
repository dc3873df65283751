package cluster

import (
	"cmp"
	"slices"
	"strings"
)

// openStackIngressRules is the IPv4 traffic that the provider's groups let from any node to any other.
func openStackIngressRules(spec fields, hosted bool) []IngressRule {
	managed := spec.at("managedSecurityGroups")
	if managed == nil || managed["allowAllInClusterTraffic"] == true ||
		spec["disablePortSecurity"] == true || spec.get("managedNetwork", "enablePortSecurity") == false {
		return allOpen()
	}
	groups := map[string]string{"worker": "workerNodesSecurityGroupRules"}
	if !hosted {
		groups["controlplane"] = "controlPlaneNodesSecurityGroupRules"
	}
	// The list for all nodes was renamed in v1beta2.
	shared := slices.Concat(managed.list("allNodesSecurityGroupRules"), managed.list("clusterNodesSecurityGroupRules"))
	open := allOpen()
	for _, own := range groups {
		for from := range groups {
			open = intersect(open, admitted(slices.Concat(shared, managed.list(own)), from))
		}
	}
	return open
}

// admitted is what a group's rules let in from one of the provider's groups. A prefix or a group's ID is taken to cover the nodes.
func admitted(rules []fields, from string) []IngressRule {
	var open []IngressRule
	for _, rule := range rules {
		remotes := rule.texts("remoteManagedGroups")
		if rule.text("direction") != "ingress" || strings.EqualFold(rule.text("etherType"), ipv6) || len(remotes) > 0 && !slices.Contains(remotes, from) {
			continue
		}
		protocol := cmp.Or(unless("any", strings.ToLower(rule.text("protocol"))), AnyProtocol)
		if protocol == "ipip" {
			protocol = "4"
		}
		open = append(open, newRule(protocol, rule.number("portRangeMin"), cmp.Or(rule.number("portRangeMax"), maxPort)))
	}
	return open
}

// intersect returns the traffic that both lists allow, sorted.
func intersect(these, those []IngressRule) []IngressRule {
	both := []IngressRule{}
	for _, a := range these {
		for _, b := range those {
			rule := IngressRule{cmp.Or(unless(AnyProtocol, a.Protocol), b.Protocol), max(a.FromPort, b.FromPort), min(a.ToPort, b.ToPort)}
			if b.covers(rule) && rule.FromPort <= rule.ToPort {
				both = append(both, rule)
			}
		}
	}
	// Wider rules come first, so that those inside them can be dropped and the result is the same in any order.
	slices.SortFunc(both, func(a, b IngressRule) int {
		return cmp.Or(cmp.Compare(unless(AnyProtocol, a.Protocol), unless(AnyProtocol, b.Protocol)), cmp.Compare(a.FromPort, b.FromPort), cmp.Compare(b.ToPort, a.ToPort))
	})
	widest := []IngressRule{}
	for _, rule := range both {
		if !allows(widest, rule) {
			widest = append(widest, rule)
		}
	}
	return widest
}

func (r IngressRule) covers(other IngressRule) bool {
	return (r.Protocol == AnyProtocol || r.Protocol == other.Protocol) && r.FromPort <= other.FromPort && other.ToPort <= r.ToPort
}

func allows(rules []IngressRule, wanted IngressRule) bool {
	return slices.ContainsFunc(rules, func(r IngressRule) bool { return r.covers(wanted) })
}
