package rig

import (
	"encoding/json"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/api/v1alpha1"
)

// Shared selects shared Fleet objects and their BundleDeployments.
var Shared = client.HasLabels{v1alpha1.Prefix + "shared-step"}

// Of selects a cluster's own Fleet objects and their BundleDeployments.
func Of(cluster string) client.MatchingLabels {
	return client.MatchingLabels{v1alpha1.ClusterNamespaceLabel: Key(cluster).Namespace, v1alpha1.ClusterNameLabel: Key(cluster).Name}
}

// FleetObjects lists the Fleet objects that fitout wrote for a cluster, shared ones too, without the Bundles that Fleet derives.
func (r *Rig) FleetObjects(cluster string) (all []unstructured.Unstructured) {
	r.T.Helper()
	for _, kind := range []string{"Bundle", r.HelmKind} {
		all = append(all, r.List(r.Management, FleetAPI, kind, Of(cluster))...)
		for _, object := range r.List(r.Management, FleetAPI, kind, Shared) {
			if _, ok := Members(&object)[cluster]; ok {
				all = append(all, object)
			}
		}
	}
	return slices.DeleteFunc(all, func(o unstructured.Unstructured) bool { return o.GetLabels()["fleet.cattle.io/fleet-helm-name"] != "" })
}

// Deployments lists the BundleDeployments of add-ons on a Fleet Cluster.
func (r *Rig) Deployments(fleetCluster string) []unstructured.Unstructured {
	r.T.Helper()
	on := client.MatchingLabels{"fleet.cattle.io/cluster-namespace": Key(fleetCluster).Namespace, "fleet.cattle.io/cluster": Key(fleetCluster).Name}
	all := r.List(r.Management, FleetAPI, "BundleDeployment", on)
	return slices.DeleteFunc(all, func(o unstructured.Unstructured) bool { return o.GetLabels()[v1alpha1.AddonLabel] == "" })
}

// Member is a cluster's part in a shared Fleet object.
type Member struct {
	Target string `json:"target"`
	Serial int64  `json:"serial"`
}

// Members has an object's members by the NAMESPACE/NAME of their clusters. It is empty for one that is not shared.
func Members(object client.Object) (members map[string]Member) {
	_ = json.Unmarshal([]byte(object.GetAnnotations()[v1alpha1.Prefix+"members"]), &members)
	return members
}
