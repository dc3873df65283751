// Package cluster describes a Cluster API cluster to add-ons: its objects, variables and facts.
package cluster

// Values of facts that stand for something other than a product's name.
const (
	// Unrecognised is the CNI or CCM of a control plane that may or may not bring its own.
	Unrecognised = "unknown"
	// Mixed is the OS or IgnitionVersion of a cluster whose node pools differ.
	Mixed = "mixed"
	// AnyProtocol is the protocol of an ingress rule that opens everything.
	AnyProtocol = "all"
)

// Facts are what add-ons branch on, so that none of them names a provider's kinds.
// Templates see them under these field names; every field is always present, and lists are never nil.
type Facts struct {
	// KubernetesMinor is the lowest minor that the control plane runs, such as "1.34".
	KubernetesMinor string
	// PodCIDRs are in the Cluster's order.
	PodCIDRs []string
	// ServiceCIDRs are in the Cluster's order.
	ServiceCIDRs []string
	// IPFamilies are "ipv4" and "ipv6", in order of preference.
	IPFamilies []string
	// Infrastructure is the provider of the nodes, such as "aws", "azure" or "docker".
	Infrastructure string
	// Region is the cloud's region or location, and is empty where the provider has none.
	Region string
	// Distribution is such as "kubeadm", "rke2", "k3s" or "eks".
	Distribution string
	// Hosted says that the cluster has no control-plane nodes.
	Hosted bool
	// SharedNodes says that the cluster's pods run on the nodes of another cluster.
	SharedNodes bool
	// CNI names the network that the cluster already has, and is empty if it has none.
	CNI string
	// CCM names the cloud controller manager that the cluster already has, and is empty if it has none.
	CCM string
	// MetricsServer names who gives the cluster a metrics-server already, and is empty if nobody does.
	MetricsServer string
	// ManagedAddons are the add-ons that the control plane's provider installs, by its names for them, sorted.
	ManagedAddons []string
	// CNIIngressRules is the traffic that the cloud lets through between nodes.
	// Where no filter is known, it is one rule of AnyProtocol.
	CNIIngressRules []IngressRule
	// Encapsulation is "ipip" where the cloud lets BGP and IP-in-IP through but not VXLAN.
	// Elsewhere, and always on AWS, it is empty and the add-on chooses. An annotation may also make it "vxlan".
	Encapsulation string
	// KubeProxy says that the cluster runs kube-proxy.
	KubeProxy bool
	// DirectAPI is where nodes reach the API server if there is no kube-proxy to serve its ClusterIP. Otherwise it is zero.
	DirectAPI Endpoint
	// KubeletDir is the kubelet's root folder on the nodes.
	KubeletDir string
	// CloudProvider is the control plane's --cloud-provider: "external", an in-tree name such as "gce", or empty if it shows none.
	CloudProvider string
	// NodeCIDRs says that the control plane gives each Node its pod CIDR.
	NodeCIDRs bool
	// NodeFiles are the paths that bootstrap writes on the control-plane nodes or, if there are none, on every worker.
	NodeFiles []string
	// CopiedSecret names the Secret in the cluster's kube-system that the provider copies its credentials to.
	CopiedSecret string
	// BareMetal is "some" or "all" if that many of a cloud's node pools are dedicated servers.
	BareMetal string
	// OpenShift says that the cluster is a form of OpenShift.
	OpenShift bool
	// IdentitySecret is the Secret beside the Cluster that the infrastructure's identityRef names. It is empty for a cluster-wide identity.
	IdentitySecret string
	// Datacenters are those of a vSphere cluster's machines, sorted. It is empty if they may be in any.
	Datacenters []string
	// VSphereDrivers is "supervisor" or "rke2" where that decides which vSphere drivers the cluster runs.
	VSphereDrivers string
	// Ignition says that at least one node pool boots with Ignition.
	Ignition bool
	// IgnitionVersion is the version of the pools that boot with Ignition, such as "3.4", or Mixed.
	IgnitionVersion string
	// OS is the operating system of every pool, such as "flatcar" or "fcos"; Mixed; or empty if no pool shows one.
	OS string
	// NodePools are the control plane, if it has nodes, and then the workers by name.
	NodePools []NodePool
}

// Endpoint is a host, without scheme or brackets, and a port.
type Endpoint struct {
	Host string
	Port int64
}

// IngressRule opens a protocol between nodes.
type IngressRule struct {
	// Protocol is "tcp", "udp", an IP protocol number or AnyProtocol.
	Protocol string
	// FromPort and ToPort are the ends of the range of a "tcp" or "udp" rule.
	FromPort, ToPort int64
}

// NodePool is a group of nodes that are made alike.
type NodePool struct {
	// Name is the pool's name in the Cluster's topology, else its object's name.
	Name string
	// Kind is "ControlPlane", "MachineDeployment" or "MachinePool".
	Kind string
	// Ignition says that the pool boots with Ignition.
	Ignition bool
	// IgnitionVersion is empty unless it does.
	IgnitionVersion string
	// OS is empty if no object shows it.
	OS string
}

func emptyFacts() Facts {
	return Facts{
		PodCIDRs: []string{}, ServiceCIDRs: []string{}, IPFamilies: []string{}, ManagedAddons: []string{},
		CNIIngressRules: []IngressRule{}, NodePools: []NodePool{}, NodeFiles: []string{}, Datacenters: []string{},
	}
}
