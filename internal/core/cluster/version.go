package cluster

import (
	"fmt"

	"k8s.io/apimachinery/pkg/util/version"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/fitout-dev/fitout/api/v1alpha1"
)

// findVersion goes by what the control plane reports, and by what is wanted only when nothing reports.
func (v *View) findVersion(p *parts) {
	if v.Facts.KubernetesMinor, v.Version = firstMinor(reportedVersions(p)...); v.Facts.KubernetesMinor != "" {
		return
	}
	// A control plane that cannot be read may be reporting an older version than the wanted one.
	if p.controlPlane.failed {
		v.need(p.controlPlane, "KubernetesMinor")
		return
	}
	if v.Facts.KubernetesMinor, v.Version = firstMinor(wantedVersions(p)...); v.Facts.KubernetesMinor != "" {
		return
	}
	if v.need(p.controlPlane, "KubernetesMinor") && v.need(p.machineList, "KubernetesMinor") {
		v.need(part{unknown: "neither the Cluster nor its control plane gives a Kubernetes version; give one"}, "KubernetesMinor")
	}
}

func reportedVersions(p *parts) [][]string {
	status := p.controlPlane.object.at("status")
	own := []string{status.text("version"), status.text("currentVersion")}
	for _, running := range status.list("versions") {
		own = append(own, running.text("version"))
	}
	var mirrored []string
	if p.cluster.Status.ControlPlane != nil {
		for _, running := range p.cluster.Status.ControlPlane.Versions {
			mirrored = append(mirrored, running.Version)
		}
	}
	return [][]string{own, mirrored}
}

// givenVersions has the version in the control plane's spec, at each place where a provider keeps it.
func givenVersions(p *parts) []string {
	spec := p.controlPlane.spec()
	return []string{
		spec.text("version"),
		spec.text("controlPlaneVersion"),    // GKE
		spec.text("kubernetesVersion"),      // vcluster
		spec.text("agentConfig", "version"), // older RKE2
	}
}

func wantedVersions(p *parts) [][]string {
	var ofMachines []string
	for _, machine := range p.machines {
		if isControlPlane(machine) {
			ofMachines = append(ofMachines, machine.text("spec", "version"))
		}
	}
	wanted := givenVersions(p)
	// The hook may be keeping the Cluster's version from the control plane.
	if _, held := p.cluster.Annotations[v1alpha1.UpgradeHookAnnotation]; !held || p.fromFiles {
		wanted = append(wanted, p.cluster.Spec.Topology.Version)
	}
	var groups [][]string
	for _, text := range wanted {
		group := []string{text}
		// While an old machine is left, no cloud controller may move.
		if minor, _ := firstMinor(group); minor != "" && !p.fromFiles {
			group = append(group, ofMachines...)
		}
		groups = append(groups, group)
	}
	return append(groups, ofMachines)
}

func isControlPlane(machine fields) bool {
	return machine.get("metadata", "labels", clusterv1.MachineControlPlaneLabel) != nil
}

// firstMinor returns the lowest minor of the first group that has one, and that version whole if it has a patch.
func firstMinor(groups ...[]string) (minor, whole string) {
	for _, group := range groups {
		var lowest *version.Version
		for _, text := range group {
			// Other majors are a product's own numbering, such as OpenShift's, or a placeholder.
			if parsed, err := version.ParseGeneric(text); err == nil && parsed.Major() == 1 && (lowest == nil || parsed.LessThan(lowest)) {
				lowest, whole = parsed, text
			}
		}
		if lowest != nil {
			return fmt.Sprintf("%d.%d", lowest.Major(), lowest.Minor()), withPatch(whole)
		}
	}
	return "", ""
}

func withPatch(text string) string {
	parsed, err := version.ParseSemantic(text)
	if err != nil {
		return ""
	}
	return "v" + parsed.String()
}
