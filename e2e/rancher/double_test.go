//go:build e2e

package rancher

import (
	"encoding/json"
	"fmt"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/fitout-dev/fitout/e2e/lab"
	"github.com/fitout-dev/fitout/e2e/rig"
)

const workspace = "fleet-default"

func rancherCRDs() []*lab.CRD {
	crds := lab.ProviderCRDs("management.cattle.io/v3", "Cluster")
	crds[0].Spec.Scope = apiextensionsv1.ClusterScoped
	return crds
}

// importCluster stands in for Turtles and Rancher, which cannot run here. It creates the management Cluster, and then the
// Fleet Cluster with the labels that pass their filters. With no workload, the Fleet Cluster gets no agent.
func importCluster(r *rig.Rig, cluster, id string, w *lab.Workload) {
	key := rig.Key(cluster)
	labels := map[string]string{"management.cattle.io/cluster-name": id, "management.cattle.io/cluster-display-name": key.Name}
	for name, value := range r.Get(r.Management, "cluster.x-k8s.io/v1beta2", "Cluster", cluster).GetLabels() {
		if !strings.Contains(name, "cattle.io") && !strings.Contains(name, "x-k8s.io") {
			labels[name] = value
		}
	}
	encoded, err := json.Marshal(labels)
	r.Must(err)
	spec := "{}"
	if w != nil {
		r.Must(r.Management.EnsureNamespace(r.T.Context(), workspace))
		r.Must(r.Management.WriteKubeconfigSecret(r.T.Context(), workspace, id, w.Server))
		spec = "{kubeConfigSecret: " + id + "-kubeconfig}"
	}
	r.Apply(workspace, fmt.Sprintf(`
apiVersion: management.cattle.io/v3
kind: Cluster
metadata:
  name: %[1]s
  labels: {cluster-api.cattle.io/capi-cluster-owner: %[2]s, cluster-api.cattle.io/capi-cluster-owner-ns: %[3]s, cluster-api.cattle.io/owned: ""}
spec: {displayName: %[2]s, fleetWorkspaceName: %[4]s}
---
apiVersion: fleet.cattle.io/v1alpha1
kind: Cluster
metadata: {name: %[1]s, labels: %[5]s}
spec: %[6]s
`, id, key.Name, key.Namespace, workspace, encoded, spec))
}
