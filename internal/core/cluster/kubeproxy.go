package cluster

import (
	"fmt"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/yaml"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/fitout-dev/fitout/api/v1alpha1"
)

func (v *View) findKubeProxy(p *parts) {
	const fact = "KubeProxy"
	cp, isOff := p.controlPlane, kubeProxyIsOff[p.controlPlane.kind]
	if text, stated := v.Cluster.Annotations[KubeProxyAnnotation]; stated {
		var err error
		if v.Facts.KubeProxy, err = parseBool(text); err != nil {
			v.note("Facts."+fact, part{unknown: fmt.Sprintf("the Cluster's annotation %s is invalid: %v; correct or remove it", KubeProxyAnnotation, err)})
		}
	} else if isOff == nil {
		v.Facts.KubeProxy = v.need(cp.kindOnly(), fact)
	} else {
		v.Facts.KubeProxy = v.need(cp, fact) && !isOff(cp.object)
	}
}

// findDirectAPI leaves it zero where there is kube-proxy, so that those clusters neither wait for their endpoint nor differ by it.
func (v *View) findDirectAPI() {
	const key = "Facts.DirectAPI"
	switch endpoint, why := endpointOf(v.Cluster), v.Unknown["Facts.KubeProxy"]; {
	case why != "":
		v.note(key, part{unknown: why})
	case v.Facts.KubeProxy:
	case endpoint.IsValid():
		v.Facts.DirectAPI = Endpoint{Host: endpoint.Host, Port: int64(endpoint.Port)}
	case v.FromFiles:
		v.Facts.DirectAPI = Endpoint{Host: standIn + ".invalid", Port: 6443}
		v.note(key, part{unsure: ".Cluster.spec.controlPlaneEndpoint is known only live, so a stand-in is used here; the manager waits for the real value"})
	default:
		v.need(part{unknown: "the cluster has no kube-proxy, and the provider has yet to fill in .Cluster.spec.controlPlaneEndpoint; wait for that"}, "DirectAPI")
	}
}

func parseEndpoint(text string) (Endpoint, error) {
	host, digits, err := net.SplitHostPort(text)
	port, errPort := strconv.ParseUint(digits, 10, 16)
	if err != nil || errPort != nil || port == 0 || !wordPattern.MatchString(host) && net.ParseIP(host) == nil {
		return Endpoint{}, fmt.Errorf("%q is not a host and port such as localhost:7445", text)
	}
	return Endpoint{Host: host, Port: int64(port)}, nil
}

// statedKubeProxy reads the fact's annotation, else the agent's, so that the agent and the add-ons agree.
func statedKubeProxy(c *clusterv1.Cluster) (runs, stated bool) {
	if runs, stated = statedOn(c, v1alpha1.FactPrefix+"kube-proxy"); stated {
		return runs, true
	}
	return statedOn(c, KubeProxyAnnotation)
}

// kubeProxy reports whether the cluster runs kube-proxy, which is assumed if it is not known.
func (v View) kubeProxy() (runs, known bool) {
	if runs, stated := statedKubeProxy(v.Cluster); stated {
		return runs, true
	}
	isOff := kubeProxyIsOff[v.Cluster.Spec.ControlPlaneRef.Kind]
	if isOff == nil || v.Unknown["ControlPlane"] != "" {
		return true, isOff == nil
	}
	return !isOff(fields(v.Data).at("ControlPlane")), true
}

// kubeProxyIsOff reads a control plane, by its kind.
var kubeProxyIsOff = map[string]func(fields) bool{
	"KubeadmControlPlane": func(cp fields) bool {
		skipped := cp.texts("spec", "kubeadmConfigSpec", "initConfiguration", "skipPhases")
		return slices.Contains(skipped, "addon/kube-proxy") || slices.Contains(skipped, "addon") ||
			cp.get("metadata", "annotations", "controlplane.cluster.x-k8s.io/skip-kube-proxy") != nil
	},
	"RKE2ControlPlane": func(cp fields) bool {
		return slices.Contains(cp.texts("spec", "serverConfig", "disableComponents", "kubernetesComponents"), "kubeProxy") ||
			dropInDisablesKubeProxy(cp.list("spec", "files"), "/etc/rancher/rke2/config.yaml")
	},
	"KThreesControlPlane": func(cp fields) bool {
		return dropInDisablesKubeProxy(cp.list("spec", "kthreesConfigSpec", "files"), "/etc/rancher/k3s/config.yaml")
	},
	"K0sControlPlane": func(cp fields) bool {
		return k0sDisablesKubeProxy(cp.at("spec", "k0sConfigSpec", "k0s"), cp.texts("spec", "k0sConfigSpec", "args"))
	},
	"K0smotronControlPlane": func(cp fields) bool {
		return k0sDisablesKubeProxy(cp.at("spec", "k0sConfig"), cp.texts("spec", "controllerPlaneFlags"))
	},
	"TalosControlPlane": func(cp fields) bool {
		return talosDisablesKubeProxy(cp.at("spec", "controlPlaneConfig", "controlplane"))
	},
	// Kamaji installs only the add-ons that are listed.
	"KamajiControlPlane": func(cp fields) bool { return cp.get("spec", "addons", "kubeProxy") == nil },
	"AWSManagedControlPlane": func(cp fields) bool {
		managed := slices.ContainsFunc(cp.list("spec", "addons"), func(addon fields) bool { return addon.text("name") == "kube-proxy" })
		return cp.get("spec", "kubeProxy", "disable") == true || cp.get("spec", "bootstrapSelfManagedAddons") == false && !managed
	},
}

// documentsOf returns the YAML documents of a text, up to the first that is not a map.
func documentsOf(text string) []fields {
	var documents []fields
	for decoder := yaml.NewYAMLToJSONDecoder(strings.NewReader(text)); ; {
		var document fields
		if decoder.Decode(&document) != nil {
			return documents
		}
		documents = append(documents, document)
	}
}

func dropInDisablesKubeProxy(files []fields, prefix string) bool {
	return slices.ContainsFunc(files, func(file fields) bool {
		return strings.HasPrefix(file.text("path"), prefix) && slices.ContainsFunc(documentsOf(file.text("content")), func(settings fields) bool {
			return settings.get("disable-kube-proxy") == true || settings.text("disable-kube-proxy") == "true"
		})
	})
}

var k0sFlagDisablesKubeProxy = regexp.MustCompile(`--disable-components[= ]\S*\bkube-proxy\b`)

func k0sDisablesKubeProxy(config fields, args []string) bool {
	return config.get("spec", "network", "kubeProxy", "disabled") == true || k0sFlagDisablesKubeProxy.MatchString(strings.Join(args, " "))
}

// talosDisablesKubeProxy takes the last word of the whole configuration, the JSON patches and the strategic ones, in the provider's order.
func talosDisablesKubeProxy(config fields) (off bool) {
	documents := documentsOf(config.text("data"))
	for _, patch := range config.list("configPatches") {
		value := patch.get("value")
		for _, key := range slices.Backward(strings.Split(strings.TrimPrefix(patch.text("path"), "/"), "/")) {
			value = map[string]any{key: value}
		}
		documents = append(documents, value.(map[string]any)) // a path has at least one key
	}
	for _, patch := range config.texts("strategicPatches") {
		documents = append(documents, documentsOf(patch)...)
	}
	for _, document := range documents {
		if disabled, stated := document.get("cluster", "proxy", "disabled").(bool); stated {
			off = disabled
		} else if enabled, stated := document.get("enabled").(bool); stated && document.text("kind") == "KubeProxyConfig" {
			off = !enabled
		}
	}
	return off
}
