package cluster

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

const metricsServer = "metrics-server"

func (v *View) findMetricsServer(p *parts) {
	const fact = "MetricsServer"
	cp, f := p.controlPlane, &v.Facts
	isOff := metricsServerIsOff[cp.kind]
	if _, known := distributions[cp.kind]; known && isOff == nil {
		cp = cp.kindOnly()
	}
	switch {
	case !v.need(cp, fact):
	case isOff != nil && isOff(cp.spec()):
	case isOff != nil || f.OpenShift || slices.Contains([]string{"aks", "gke", "ck8s", "rke"}, f.Distribution):
		f.MetricsServer = f.Distribution
	case f.SharedNodes || f.CCM == Unrecognised:
		f.MetricsServer = f.CCM
	}
}

// metricsServerIsOff reads the spec of a control plane that may bring one, by its kind.
var metricsServerIsOff = map[string]func(fields) bool{
	"RKE2ControlPlane": func(spec fields) bool {
		return slices.Contains(spec.texts("serverConfig", "disableComponents", "pluginComponents"), "rke2-"+metricsServer) ||
			dropInDisablesMetrics(spec.list("files"), "/etc/rancher/rke2/config.yaml")
	},
	"KThreesControlPlane": func(spec fields) bool {
		return slices.Contains(spec.texts("kthreesConfigSpec", "serverConfig", "disableComponents"), metricsServer) ||
			dropInDisablesMetrics(spec.list("kthreesConfigSpec", "files"), "/etc/rancher/k3s/config.yaml")
	},
	"K0sControlPlane":       func(spec fields) bool { return k0sDisablesMetrics(spec.texts("k0sConfigSpec", "args")) },
	"K0smotronControlPlane": func(spec fields) bool { return k0sDisablesMetrics(spec.texts("controllerPlaneFlags")) },
	"AWSManagedControlPlane": func(spec fields) bool {
		return !slices.ContainsFunc(spec.list("addons"), func(addon fields) bool { return addon.text("name") == metricsServer })
	},
}

// dropInDisablesMetrics takes a list or a text, under the key that replaces or the one that appends.
func dropInDisablesMetrics(files []fields, prefix string) bool {
	return slices.ContainsFunc(files, func(file fields) bool {
		return strings.HasPrefix(file.text("path"), prefix) && slices.ContainsFunc(documentsOf(file.text("content")), func(settings fields) bool {
			return strings.Contains(fmt.Sprint(settings.get("disable"), settings.get("disable+")), metricsServer)
		})
	})
}

var k0sFlagDisablesMetrics = regexp.MustCompile(`--disable-components[= ]\S*\bmetrics-server\b`)

func k0sDisablesMetrics(args []string) bool {
	return k0sFlagDisablesMetrics.MatchString(strings.Join(args, " "))
}
