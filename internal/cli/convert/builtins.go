package convert

import (
	"path"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/bundles"
)

// suggestBuiltins says where the catalog could replace the content, and what that takes.
func (d *draft) suggestBuiltins(all []software) {
	for _, s := range all {
		builtin, involves := replacement(s)
		switch {
		case builtin == "":
			continue
		case s.isChart && d.key.Kind == kindResourceSet:
			involves = "deleting a HelmChart uninstalls its release, so the switch interrupts it; use the built-in for new clusters"
		case s.isChart:
			involves = "it follows Kubernetes upgrades; compare its release name, namespace and values with \"fitout diff\" before you switch"
		}
		d.tell("the built-in %s could replace its content later: %s", builtin, involves)
	}
}

func replacement(s software) (builtin, involves string) {
	switch base := path.Base(s.name); {
	case s.name == "aws-cloud-controller-manager", strings.HasSuffix(s.name, "provider-aws/cloud-controller-manager"):
		return "aws-ccm", "it has the same objects, and adopts them in place with adopt: true"
	case base == "aws-ebs-csi-driver":
		return "aws-ebs-csi", "its selectors differ and are immutable, so Deployment ebs-csi-controller and DaemonSet ebs-csi-node must be recreated"
	case strings.HasSuffix(s.name, "calico/node"):
		return "calico", calicoSwitch(s.version)
	case s.name == "tigera-operator", strings.HasSuffix(s.name, "tigera/operator"):
		return "calico", "it runs the same operator; pin the Calico version that runs now, give it your Installation as values, and set adopt: true"
	case strings.HasSuffix(s.name, "operator-framework/olm"):
		return "olm", "it has the same manifests; pin the version that runs now, and set adopt: true"
	case s.isChart:
		return builtinWithChart(s.name), ""
	}
	return "", ""
}

func builtinWithChart(chart string) string {
	for _, name := range bundles.Names() {
		if addon, _, ok := bundles.Get(name); ok && slices.ContainsFunc(addon.Spec.Steps, func(s v1alpha1.Step) bool { return s.Helm != nil && s.Helm.Chart == chart }) {
			return name
		}
	}
	return ""
}

func calicoSwitch(tag string) string {
	const how = "Calico's operator takes the nodes over, only at the same version and once Helm's and Fleet's annotations are off the old workloads"
	running, err := semver.NewVersion(tag)
	addon, _, ok := bundles.Get("calico")
	if err != nil || !ok || len(addon.Spec.Versions) == 0 {
		return how
	}
	oldest := addon.Spec.Versions[len(addon.Spec.Versions)-1].Version
	if first, err := semver.NewVersion(oldest); err == nil && running.Major() <= first.Major() && running.Minor() < first.Minor() {
		return "upgrade " + tag + " to " + oldest + " or later first; then " + how
	}
	return how
}
