package cluster

import (
	"cmp"
	"slices"
	"strings"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/labels/format"
)

const (
	kindControlPlane = "ControlPlane"
	controlPlaneName = "control-plane"
)

// pool is the objects that a group of nodes is made from.
type pool struct {
	kind, name, objectName string
	bootstrap, machine     part
}

func controlPlanePool(controlPlane, machine part) pool {
	return pool{kind: kindControlPlane, name: controlPlaneName, bootstrap: controlPlane, machine: machine}
}

// sortedPools returns the workers by name, after the control plane if that has or may have nodes.
func (p *parts) sortedPools(hosted bool) []pool {
	pools := slices.Clone(p.pools)
	switch {
	case distributions[p.controlPlane.kind].hosted:
		pools = slices.DeleteFunc(pools, pool.isControlPlane)
	case slices.ContainsFunc(pools, pool.isControlPlane):
	case p.controlPlane.unknown != "", p.controlPlane.kind != "" && !hosted:
		pools = append(pools, controlPlanePool(p.controlPlane, part{}))
	}
	rank := map[string]int{kindControlPlane: -1}
	slices.SortFunc(pools, func(a, b pool) int {
		return cmp.Or(cmp.Compare(rank[a.kind], rank[b.kind]), cmp.Compare(a.name, b.name), cmp.Compare(a.kind, b.kind))
	})
	return pools
}

func (v *View) findNodes(p *parts) {
	pools := p.sortedPools(v.Facts.Hosted)
	facts := []string{"Ignition", "IgnitionVersion", "OS", "NodePools"}
	known := v.need(p.poolList, facts...)
	for _, pool := range pools {
		known = v.need(pool.bootstrap, facts...) && v.need(pool.machine, facts...) && known
	}
	if !known {
		return
	}
	nodePools := make([]NodePool, len(pools))
	var versions, systems []string
	for i, pool := range pools {
		n := NodePool{Name: pool.name, Kind: pool.kind, OS: v.osOf(pool, p)}
		if n.Ignition, n.IgnitionVersion = pool.ignition(); n.Ignition {
			versions = append(versions, n.IgnitionVersion)
		}
		nodePools[i], systems = n, append(systems, n.OS)
	}
	v.Facts.Ignition, v.Facts.IgnitionVersion = len(versions) > 0, common(versions)
	if v.Unknown["Facts.OS"] == "" {
		v.Facts.OS, v.Facts.NodePools = common(systems), nodePools
	}
}

func (p pool) isControlPlane() bool { return p.kind == kindControlPlane }

// common returns the value that all share, else Mixed.
func common(values []string) string {
	switch distinct := slices.Compact(slices.Clone(values)); len(distinct) {
	case 0:
		return ""
	case 1:
		return distinct[0]
	}
	return Mixed
}

// settings returns the spec of an object, or of what a template makes.
func (p part) settings() fields {
	if strings.HasSuffix(p.kind, "Template") {
		return p.object.at("spec", "template", "spec")
	}
	return p.spec()
}

// ignition prefers the version that the machine is given over the one that its bootstrap provider writes.
func (p pool) ignition() (used bool, version string) {
	config := p.bootstrap.settings()
	switch {
	case config.text("format") == "ignition", config.text("kubeadmConfigSpec", "format") == "ignition":
		used = true
		if strings.HasPrefix(p.bootstrap.kind, "Kubeadm") {
			version = "2.3"
		}
	case config.text("agentConfig", "format") == "ignition":
		used, version = true, "3.3"
	case p.butane() != nil:
		// Butane has versions of its own, and all of them make Ignition 3.
		used, version = true, "3"
	}
	if own := p.machine.settings().at("ignition"); own != nil {
		return true, cmp.Or(own.text("version"), version, "2.3")
	}
	return used, version
}

// butane returns k0s's Ignition settings.
func (p pool) butane() fields {
	if !strings.HasPrefix(p.bootstrap.kind, "K0s") {
		return nil
	}
	for _, config := range []fields{p.bootstrap.settings(), p.bootstrap.settings().at("k0sConfigSpec")} {
		if settings := config.at("ignition"); settings != nil {
			return settings
		}
		if settings := config.at("provisioner", "ignition"); settings != nil {
			return settings
		}
	}
	return nil
}

// osOf goes by the pool's image. Nodes' reports count only where that tells nothing, as they come and go.
func (v *View) osOf(pool pool, p *parts) string {
	machine := pool.machine.settings()
	if launch := machine.at("awsLaunchTemplate"); launch != nil && machine.text("amiType") == "" {
		machine = launch
	}
	if os := cmp.Or(osOfImage(machine), osNamed(pool.butane().text("variant"))); os != "" {
		return os
	}
	if p.infra.kind == "AWSCluster" && machine.text("ami", "id") == "" && v.need(p.infra, "OS", "NodePools") {
		if os := osNamed(p.infra.spec().text("imageLookupBaseOS")); os != "" {
			return os
		}
	}
	v.need(p.machineList, "OS", "NodePools")
	var reported []string
	for _, m := range p.machines {
		if os := osNamed(m.text("status", "nodeInfo", "osImage")); os != "" && pool.owns(m) {
			reported = append(reported, os)
		}
	}
	return common(reported)
}

func (p pool) owns(machine fields) bool {
	label := clusterv1.MachineDeploymentNameLabel
	switch p.kind {
	case kindControlPlane:
		return isControlPlane(machine)
	case kindPool:
		label = clusterv1.MachinePoolNameLabel
	}
	return p.objectName != "" && format.MustEqualValue(p.objectName, machine.text("metadata", "labels", label))
}

func osOfImage(machine fields) string {
	for _, path := range [][]string{
		{"imageLookupBaseOS"}, {"ami", "eksLookupType"}, {"amiType"}, // AWS
		{"image", "marketplace", "offer"}, {"image", "computeGallery", "name"}, // Azure
		{"image"}, {"imageFamily"}, // GCP
		{"image", "filter", "name"}, // OpenStack
		{"template"},                // vSphere
	} {
		if os := osNamed(machine.text(path...)); os != "" {
			return os
		}
	}
	return ""
}

// osNamed recognises an operating system in an image's name or a node's report.
func osNamed(text string) string {
	if text == "" {
		return ""
	}
	text = strings.NewReplacer(" ", "", "-", "", "_", "").Replace(strings.ToLower(text))
	for _, names := range [][]string{
		{"flatcar"}, {"fcos", "fedoracoreos"}, {"bottlerocket"}, {"talos"}, {"ubuntu"}, {"debian"}, {"centos"},
		{"rocky"}, {"rhel", "redhat"}, {"suse"}, {"windows"}, {"amazonlinux", "amazon2", "al2023"},
	} {
		if slices.ContainsFunc(names, func(name string) bool { return strings.Contains(text, name) }) {
			return names[0]
		}
	}
	return ""
}
