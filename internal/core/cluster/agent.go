package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/fitout-dev/fitout/api/v1alpha1"
)

// Annotations on a Cluster that replace what fitout finds for its Fleet agent. Each is true or false.
const (
	HostNetworkAnnotation = v1alpha1.Prefix + "agent-host-network"
	KubeProxyAnnotation   = v1alpha1.Prefix + "kube-proxy"
)

// Agent is how a Fleet agent reaches the network. It is stored as JSON for a move.
type Agent struct {
	HostNetwork bool `json:"hostNetwork,omitempty"`
	// API is the control-plane endpoint, if the agent must not use the API's ClusterIP.
	API clusterv1.APIEndpoint `json:"api,omitzero"`
	// Guessed says that something could not be read when this was chosen.
	Guessed bool `json:"guessed,omitempty"`
}

// NeededAgent is what an agent needs to start before the add-ons that it is to deliver.
func (v View) NeededAgent() Agent {
	f := v.Facts
	unknown := func(fact string) bool { return v.Unknown["Facts."+fact] != "" }
	proxy, known := v.kubeProxy()
	agent := Agent{Guessed: !known}
	if !proxy {
		agent.API = endpointOf(v.Cluster)
		agent.Guessed = !agent.API.IsValid()
	}
	// Virtual clusters would clash on their host's ports, and Talos's Pod Security refuses the pod.
	if !f.SharedNodes && f.Distribution != "talos" {
		// A pod's DNS needs Services, and on RKE2 and k3s also nodes that a cloud controller has initialized.
		noDNS := !proxy && f.CNI != "cilium" || f.CCM == "" && (f.Distribution == "rke2" || f.Distribution == "k3s")
		agent.HostNetwork, agent.Guessed = f.CNI == "" || noDNS, agent.Guessed || unknown("CNI") || unknown("CCM")
	}
	return agent
}

// AsStated applies the Cluster's valid annotations, and follows an endpoint that has changed.
func (a Agent) AsStated(c *clusterv1.Cluster) Agent {
	if host, stated := statedOn(c, HostNetworkAnnotation); stated {
		a.HostNetwork = host
	}
	switch proxy, stated := statedKubeProxy(c); {
	case proxy:
		a.API = clusterv1.APIEndpoint{}
	case stated || a.API.IsValid():
		a.API = cmp.Or(endpointOf(c), a.API)
	}
	return a
}

// CheckAgentAnnotations names those that are neither true nor false.
func CheckAgentAnnotations(c *clusterv1.Cluster) error {
	var errs []error
	for _, key := range []string{HostNetworkAnnotation, KubeProxyAnnotation} {
		if value, set := c.Annotations[key]; set {
			if _, err := parseBool(value); err != nil {
				errs = append(errs, fmt.Errorf("the Cluster's annotation %s is invalid: %w; correct or remove it", key, err))
			}
		}
	}
	return errors.Join(errs...)
}

func statedOn(c *clusterv1.Cluster, annotation string) (value, stated bool) {
	value, err := parseBool(c.Annotations[annotation])
	return value, err == nil
}

// endpointOf is zero until the endpoint is complete. EKS gives a URL as the host, and a client adds an IPv6 address's brackets itself.
func endpointOf(c *clusterv1.Cluster) clusterv1.APIEndpoint {
	endpoint := c.Spec.ControlPlaneEndpoint
	if endpoint.Host = strings.Trim(strings.TrimPrefix(endpoint.Host, "https://"), "[]/"); !endpoint.IsValid() {
		return clusterv1.APIEndpoint{}
	}
	return endpoint
}
