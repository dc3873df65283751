package cluster

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

const external = "external"

// findCloudFlags reads what the control plane leaves to a cloud controller manager.
func (v *View) findCloudFlags(p *parts) {
	if !v.need(p.controlPlane, "CloudProvider", "NodeCIDRs") {
		return
	}
	spec := p.controlPlane.spec()
	providers := slices.Concat(flagValues(spec, "kubelet", "cloud-provider"), flagValues(spec, "controllermanager", "cloud-provider"),
		[]string{spec.text("serverConfig", "cloudProviderName"), spec.text("kthreesConfigSpec", "serverConfig", "cloudProviderName")})
	v.Facts.CloudProvider = cmp.Or(providers...)
	// Halfway through a migration, the part that has moved needs its controller.
	if slices.Contains(providers, external) {
		v.Facts.CloudProvider = external
	}
	// kubeadm turns the allocator on only if it is given a pod subnet. The others have a default one.
	v.Facts.NodeCIDRs = v.Facts.Distribution != "kubeadm" || len(v.Cluster.Spec.ClusterNetwork.Pods.CIDRBlocks) > 0 ||
		spec.text("kubeadmConfigSpec", "clusterConfiguration", "networking", "podSubnet") != ""
	for _, value := range flagValues(spec, "controllermanager", "allocate-node-cidrs") {
		v.Facts.NodeCIDRs, _ = parseBool(value) // the controller manager would not start with another word
	}
}

// flagValues finds a flag below every field whose name has the component's, as each provider has its own place for arguments.
func flagValues(object fields, component, flag string) []string {
	var found []string
	for _, key := range slices.Sorted(maps.Keys(object)) {
		if strings.Contains(strings.ToLower(key), component) {
			found = append(found, flagIn(object[key], flag)...)
		} else {
			found = append(found, flagValues(object.at(key), component, flag)...)
		}
	}
	return found
}

// flagIn reads arguments as a map, as names with values, or as text such as --name=value.
func flagIn(arguments any, flag string) []string {
	var found []string
	switch arguments := arguments.(type) {
	case string:
		if value, ok := strings.CutPrefix(strings.TrimLeft(arguments, "-"), flag+"="); ok {
			return []string{value}
		}
	case []any:
		for _, item := range arguments {
			found = append(found, flagIn(item, flag)...)
		}
	case map[string]any:
		if value, ok := arguments[flag]; ok {
			return []string{fmt.Sprint(value)}
		}
		if named := fields(arguments); named.text("name") == flag {
			return []string{named.text("value")}
		}
		return flagIn(arguments["extraArgs"], flag)
	}
	return found
}

// findNodeFiles looks at the nodes that a cloud controller manager runs on: the control plane's, else all.
func (v *View) findNodeFiles(p *parts) {
	const fact = "NodeFiles"
	pools := slices.DeleteFunc(p.sortedPools(v.Facts.Hosted), func(pool pool) bool { return pool.isControlPlane() == v.Facts.Hosted })
	if !v.need(p.controlPlane, fact) || v.Facts.Hosted && !v.need(p.poolList, fact) {
		return
	}
	shared := []string{}
	for i, pool := range pools {
		if !v.need(pool.bootstrap, fact) {
			return
		}
		paths, config := []string{}, pool.bootstrap.settings()
		for _, holder := range []fields{config, config.at("kubeadmConfigSpec"), config.at("kthreesConfigSpec"), config.at("k0sConfigSpec")} {
			for _, file := range holder.list("files") {
				if path := file.text("path"); i == 0 || slices.Contains(shared, path) {
					paths = append(paths, path)
				}
			}
		}
		shared = paths
	}
	slices.Sort(shared)
	v.Facts.NodeFiles = slices.Compact(shared)
}

// findHetzner reads nothing on other clouds, so that Hetzner's add-ons can always be skipped there.
func (v *View) findHetzner(p *parts) {
	if !v.need(p.infra.kindOnly(), "CopiedSecret", "BareMetal") || p.infra.kind != "HetznerCluster" {
		return
	}
	if spec := p.infra.spec(); v.need(p.infra, "CopiedSecret") && spec.get("skipCreatingHetznerSecretInWorkloadCluster") != true {
		v.Facts.CopiedSecret = spec.text("hetznerSecretRef", "name")
	}
	known := v.need(p.controlPlane, "BareMetal") && v.need(p.poolList, "BareMetal")
	pools := slices.DeleteFunc(p.sortedPools(v.Facts.Hosted), func(pool pool) bool { return pool.isControlPlane() && v.Facts.Hosted })
	metal := 0
	for _, pool := range pools {
		known = v.need(pool.machine.kindOnly(), "BareMetal") && known
		if strings.HasPrefix(pool.machine.kind, "HetznerBareMetal") {
			metal++
		}
	}
	switch {
	case !known || metal == 0:
	case metal == len(pools):
		v.Facts.BareMetal = "all"
	default:
		v.Facts.BareMetal = "some"
	}
}

func parseShare(text string) (string, error) {
	if share := strings.ToLower(text); share == "all" || share == "some" || share == "none" {
		return unless("none", share), nil
	}
	return "", fmt.Errorf("%q is not all, some or none", text)
}
