package cluster

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	runtimev1 "sigs.k8s.io/cluster-api/api/runtime/v1beta2"
)

// Upgrade is where a cluster's Kubernetes is bound. It is no fact, so no template sees it.
type Upgrade struct {
	// To is the minor that is asked for, if that is above the one that runs.
	To string
	// Furthest is the highest minor that the next upgrade can ask for.
	Furthest string
	// Topology says that Cluster API's topology controller gives the control plane its version.
	Topology bool
	// Pending says that it has yet to hand on the Cluster's version, which may be only a new patch.
	Pending bool
	// Begun says that it is past the point at which it can be held, and HooksOff that it got there without RuntimeSDK.
	Begun, HooksOff bool
}

// findUpgrade leaves it zero where the minor is not known or an annotation gives it.
func (v *View) findUpgrade(p *parts) {
	c := p.cluster
	running, err := version.ParseGeneric(v.Facts.KubernetesMinor)
	if _, overridden := c.Annotations[AnnotationFor("KubernetesMinor")]; overridden || err != nil {
		return
	}
	above := func(versions ...string) string {
		highest := running
		for _, text := range versions {
			if parsed, err := version.ParseGeneric(text); err == nil && parsed.Major() == running.Major() && parsed.Minor() > highest.Minor() {
				highest = parsed
			}
		}
		if highest == running {
			return ""
		}
		return version.MajorMinor(highest.Major(), highest.Minor()).String()
	}
	given := cmp.Or(givenVersions(p)...)
	reachable := append(p.class.spec().texts("kubernetesVersions"), running.AddMinor(1).String())
	v.Upgrade = Upgrade{To: above(given, c.Spec.Topology.Version), Furthest: above(reachable...)}
	if _, v.Upgrade.Topology = ClassOf(c); !v.Upgrade.Topology {
		return
	}
	// With RuntimeSDK, Cluster API notes its last hook as pending before it notes a step.
	hooked := slices.Contains(strings.Split(c.Annotations[runtimev1.PendingHooksAnnotation], ","), "AfterClusterUpgrade")
	stepping := c.Annotations[clusterv1.ClusterTopologyUpgradeStepAnnotation] != ""
	v.Upgrade.Pending = given != c.Spec.Topology.Version
	v.Upgrade.Begun, v.Upgrade.HooksOff = hooked || stepping || above(given) != "", stepping && !hooked
}
