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
	case p.infra.kind != "AWSCluster" || d.infrastructure != "":
		v.Facts.CNIIngressRules = allOpen()
	case v.need(p.infra, "CNIIngressRules"):
		v.Facts.CNIIngressRules = awsIngressRules(p.infra.object)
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
	if len(network.at("securityGroupOverrides")) > 0 || awsCluster.get("metadata", "annotations", clusterv1.ManagedByAnnotation) != nil {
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
