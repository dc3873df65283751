package cluster

import (
	"cmp"
	"fmt"
	"strings"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

const maxPort = 65535

func (v *View) findInfrastructure(p *parts) {
	d := distributions[p.controlPlane.kind]
	if d.infrastructure == "" && !v.need(p.infra.kindOnly(), "Infrastructure", "Region", "CNIIngressRules") {
		return
	}
	v.Facts.Infrastructure = cmp.Or(d.infrastructure, infrastructureOf(p.infra.kind))

	// EKS and AKS keep the region on the control plane. GKE's location there may be a zone.
	holder := p.infra
	if d.infrastructure != "" && d.name != "gke" {
		holder = p.controlPlane
	}
	if v.need(holder, "Region") {
		spec := holder.spec()
		v.Facts.Region = cmp.Or(spec.text("region"), spec.text("location"), managedCluster(spec).text("location"))
	}

	switch {
	case p.infra.kind != "AWSCluster" && p.infra.kind != "OpenStackCluster" || d.infrastructure != "":
		v.Facts.CNIIngressRules = allOpen()
	case !v.need(p.infra, "CNIIngressRules"):
	case p.infra.object.get("metadata", "annotations", clusterv1.ManagedByAnnotation) != nil:
		v.Facts.CNIIngressRules = allOpen() // the provider makes no groups
	case p.infra.kind == "AWSCluster":
		v.Facts.CNIIngressRules = awsIngressRules(p.infra.object)
	default:
		v.Facts.CNIIngressRules = openStackIngressRules(p.infra.spec(), v.Facts.Hosted)
	}
}

// findEncapsulation follows the ingress rules, overridden or not. On AWS it is fixed, so a network there needs no AWSCluster.
func (v *View) findEncapsulation() {
	const key, rulesKey = "Facts.Encapsulation", "Facts.CNIIngressRules"
	if v.Facts.Infrastructure == "aws" {
		return
	}
	v.note(key, part{unknown: v.Unknown[rulesKey], unsure: v.Unsure[rulesKey]})
	rules := v.Facts.CNIIngressRules
	if v.Unknown[key] == "" && allows(rules, newRule("tcp", 179, 179)) && allows(rules, newRule("4", 0, 0)) && !allows(rules, newRule("udp", 4789, 4789)) {
		v.Facts.Encapsulation = "ipip"
	}
}

func infrastructureOf(kind string) string {
	if kind == "VCluster" {
		return "vcluster"
	}
	name := nameOfKind(kind, "Cluster")
	for _, cloud := range []string{"aws", "azure", "gcp"} {
		if strings.HasPrefix(name, cloud+"managed") || strings.HasPrefix(name, cloud+"aso") {
			return cloud
		}
	}
	return name
}

func allOpen() []IngressRule { return []IngressRule{newRule(AnyProtocol, 0, maxPort)} }

func awsIngressRules(awsCluster fields) []IngressRule {
	network := awsCluster.at("spec", "network")
	// The provider leaves security groups that it did not make as they are.
	if len(network.at("securityGroupOverrides")) > 0 {
		return allOpen()
	}
	if network.at("cni") == nil {
		return []IngressRule{newRule("tcp", 179, 179), newRule("4", 0, maxPort)}
	}
	rules := []IngressRule{}
	for _, rule := range network.list("cni", "cniIngressRules") {
		rules = append(rules, newRule(fmt.Sprint(rule["protocol"]), rule.number("fromPort"), rule.number("toPort")))
	}
	return rules
}

// newRule gives each protocol one spelling, and the full range to those that have no ports.
func newRule(protocol string, from, to int64) IngressRule {
	switch protocol = strings.ToLower(protocol); protocol {
	case "tcp", "6":
		return IngressRule{"tcp", from, to}
	case "udp", "17":
		return IngressRule{"udp", from, to}
	case "-1":
		protocol = AnyProtocol
	}
	return IngressRule{protocol, 0, maxPort}
}
