package cluster

import (
	"errors"
	"slices"
	"strings"
)

// supervisorGroup has the same kinds as the provider's usual group.
const supervisorGroup = "vmware.infrastructure.cluster.x-k8s.io"

func (v *View) findVSphere(p *parts) {
	if !v.need(p.infra.kindOnly(), "VSphereDrivers", "Datacenters") || p.infra.kind != "VSphereCluster" {
		return
	}
	if p.cluster.Spec.InfrastructureRef.APIGroup == supervisorGroup || strings.HasPrefix(p.infra.object.text("apiVersion"), supervisorGroup+"/") {
		v.Facts.VSphereDrivers = "supervisor"
		return
	}
	if p.controlPlane.kind == "RKE2ControlPlane" && v.need(p.controlPlane, "VSphereDrivers") &&
		p.controlPlane.spec().text("serverConfig", "cloudProviderName") == "rancher-vsphere" {
		v.Facts.VSphereDrivers = "rke2"
	}
	v.findDatacenters(p)
}

// findDatacenters leaves the list empty if a machine may be in one that no template names.
func (v *View) findDatacenters(p *parts) {
	const fact = "Datacenters"
	// A failure domain replaces the template's datacenter.
	if !v.need(p.infra, fact) || p.infra.spec().at("failureDomainSelector") != nil {
		return
	}
	known := v.need(p.poolList, fact)
	names := []string{}
	for _, pool := range p.sortedPools(v.Facts.Hosted) {
		known = v.need(pool.machine, fact) && known
		names = append(names, pool.machine.settings().text("datacenter"))
	}
	if known && !slices.ContainsFunc(names, func(name string) bool { return name == "" || strings.Contains(name, "*") }) {
		slices.Sort(names)
		v.Facts.Datacenters = slices.Compact(names)
	}
}

func parseDatacenter(name string) (string, error) {
	if name == "" {
		return "", errors.New("one of its names is empty")
	}
	return name, nil
}
