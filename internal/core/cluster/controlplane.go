package cluster

import (
	"cmp"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"
)

// distribution is what a control plane's kind tells. Where a fact depends on the object, read finds it.
type distribution struct {
	name           string
	infrastructure string
	hosted, shared bool
	cni, ccm       string
	managedAddons  []string
	// read sets the facts named in reads from the control plane's spec.
	read  func(spec fields, f *Facts)
	reads []string
}

// onHost is the CNI and CCM of a cluster that runs on another's nodes.
const onHost = "host"

// distributions are the control planes that fitout knows, by kind. The empty kind is a Cluster that has none.
var distributions = map[string]distribution{
	"":                    {},
	"KubeadmControlPlane": {name: "kubeadm"},
	"RKE2ControlPlane":    {name: "rke2", read: readRKE2, reads: []string{"CNI", "CCM"}},
	"KThreesControlPlane": {name: "k3s", read: readK3s, reads: []string{"CNI", "CCM"}},
	"K0sControlPlane":     {name: "k0s", read: readK0s, reads: []string{"CNI", "Hosted"}},

	// These have a network by default, and no field that plainly says when it is off.
	"TalosControlPlane":    {name: "talos", cni: Unrecognised},
	"MicroK8sControlPlane": {name: "microk8s", cni: Unrecognised},
	"CK8sControlPlane":     {name: "ck8s", cni: Unrecognised},
	"RKEControlPlane":      {name: "rke", cni: Unrecognised},

	"KamajiControlPlane":          {name: "kamaji", hosted: true},
	"K0smotronControlPlane":       {name: "k0smotron", hosted: true, read: readK0smotron, reads: []string{"CNI"}},
	"VCluster":                    {name: "vcluster", hosted: true, shared: true, cni: onHost, ccm: onHost},
	"NestedControlPlane":          {name: "nested", hosted: true, shared: true, cni: onHost, ccm: onHost},
	"AWSManagedControlPlane":      {name: "eks", infrastructure: "aws", hosted: true, ccm: "eks", read: readEKS, reads: []string{"CNI", "ManagedAddons"}},
	"ROSAControlPlane":            {name: "rosa", infrastructure: "aws", hosted: true, cni: "rosa", ccm: "rosa", managedAddons: []string{"aws-ebs-csi-driver"}},
	"AzureManagedControlPlane":    {name: "aks", infrastructure: "azure", hosted: true, ccm: "aks", read: readAKS, reads: []string{"CNI"}},
	"AzureASOManagedControlPlane": {name: "aks", infrastructure: "azure", hosted: true, ccm: "aks", read: readAKS, reads: []string{"CNI"}},
	"GCPManagedControlPlane":      {name: "gke", infrastructure: "gcp", hosted: true, cni: "gke", ccm: "gke"},
}

var openShiftKinds = []string{"ROSAControlPlane", "AROControlPlane", "OpenshiftAssistedControlPlane"}

func nameOfKind(kind, suffix string) string {
	return strings.ToLower(cmp.Or(strings.TrimSuffix(kind, suffix), kind))
}

func (v *View) findControlPlane(p *parts) {
	cp, f := p.controlPlane, &v.Facts
	if !v.need(cp.kindOnly(), "Distribution", "Hosted", "SharedNodes", "CNI", "CCM", "ManagedAddons", "OpenShift") {
		return
	}
	// HyperShift's kind is HostedControlPlane, and so is that of a provider of plain Kubernetes.
	f.OpenShift = slices.Contains(openShiftKinds, cp.kind) || strings.HasSuffix(p.cluster.Spec.ControlPlaneRef.APIGroup, ".openshift.io")
	d, known := distributions[cp.kind]
	f.Distribution, f.Hosted, f.SharedNodes, f.CNI, f.CCM = d.name, d.hosted, d.shared, d.cni, d.ccm
	f.ManagedAddons = append(f.ManagedAddons, d.managedAddons...)
	switch {
	case !known:
		f.Distribution = nameOfKind(cp.kind, "ControlPlane")
		v.findUnknownControlPlane(p)
	case d.read != nil && v.need(cp, d.reads...):
		d.read(cp.spec(), f)
	}
}

// findUnknownControlPlane takes a control plane for managed unless it shows machines of its own.
func (v *View) findUnknownControlPlane(p *parts) {
	facts := []string{"Hosted", "CNI", "CCM"}
	if !v.need(p.controlPlane, facts...) {
		return
	}
	managed, stated := p.controlPlane.object.get("status", "externalManagedControlPlane").(bool)
	if !stated && machineTemplateOf(p.controlPlane.spec()) == nil {
		if !v.need(p.machineList, facts...) {
			return
		}
		managed = !slices.ContainsFunc(p.machines, isControlPlane)
	}
	if managed {
		v.Facts.Hosted, v.Facts.CNI, v.Facts.CCM = true, Unrecognised, Unrecognised
	}
}

func readRKE2(spec fields, f *Facts) {
	server := spec.at("serverConfig")
	f.CNI = unless("none", cmp.Or(server.text("cni"), "canal"))
	disabled := server.texts("disableComponents", "kubernetesComponents")
	if server.text("cloudProviderName") == "" && !slices.Contains(disabled, "cloudController") {
		f.CCM = "rke2"
	}
}

func readK3s(spec fields, f *Facts) {
	config := spec.at("kthreesConfigSpec")
	f.CNI = "flannel"
	// The provider has no field for flannel, so it is turned off in a drop-in file.
	for _, file := range config.list("files") {
		var settings fields
		if strings.HasPrefix(file.text("path"), "/etc/rancher/k3s/config.yaml") &&
			yaml.Unmarshal([]byte(file.text("content")), &settings) == nil && settings.text("flannel-backend") == "none" {
			f.CNI = ""
		}
	}
	if config.get("serverConfig", "disableCloudController") == false {
		f.CCM = "k3s"
	}
}

func readK0s(spec fields, f *Facts) {
	f.CNI = k0sNetwork(spec.at("k0sConfigSpec", "k0s"))
	// A k0s controller runs no kubelet unless told to.
	f.Hosted = !slices.ContainsFunc(spec.texts("k0sConfigSpec", "args"), func(arg string) bool {
		arg = strings.TrimSuffix(arg, "=true")
		return arg == "--enable-worker" || arg == "--single"
	})
}

func readK0smotron(spec fields, f *Facts) { f.CNI = k0sNetwork(spec.at("k0sConfig")) }

func k0sNetwork(config fields) string {
	return unless("custom", cmp.Or(config.text("spec", "network", "provider"), "kuberouter"))
}

func readEKS(spec fields, f *Facts) {
	for _, addon := range spec.list("addons") {
		f.ManagedAddons = append(f.ManagedAddons, addon.text("name"))
	}
	slices.Sort(f.ManagedAddons)
	disabled := spec.get("vpcCni", "disable") == true || spec.get("disableVPCCNI") == true
	neverInstalled := spec.get("bootstrapSelfManagedAddons") == false && !slices.Contains(f.ManagedAddons, "vpc-cni")
	if !disabled && !neverInstalled {
		f.CNI = "vpc-cni"
	}
}

func readAKS(spec fields, f *Facts) {
	f.CNI = unless("none", cmp.Or(spec.text("networkPlugin"), managedCluster(spec).text("networkProfile", "networkPlugin"), "azure"))
}

// managedCluster returns the spec of the AKS resource that an AzureASOManagedControlPlane embeds.
func managedCluster(spec fields) fields {
	for _, resource := range spec.list("resources") {
		if resource.text("kind") == "ManagedCluster" {
			return resource.at("spec")
		}
	}
	return nil
}

// unless returns value, or nothing if it is the word for nothing.
func unless(nothing, value string) string {
	if value == nothing {
		return ""
	}
	return value
}
