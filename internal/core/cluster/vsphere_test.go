package cluster_test

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/fitout-dev/fitout/internal/test/fixture"
)

func TestDatacenters(t *testing.T) {
	const group = "infrastructure.cluster.x-k8s.io"
	for name, c := range map[string]struct {
		spec        string
		pools, want []string
		unknown     bool
	}{
		"several":            {pools: []string{"b", "a", "b"}, want: []string{"a", "b"}},
		"no pool yet":        {},
		"the default one":    {pools: []string{"a", ""}},
		"a pattern":          {pools: []string{"a", "*"}},
		"failure domains":    {spec: "failureDomainSelector: {}", pools: []string{"a"}},
		"a missing template": {pools: []string{"a", "missing"}, unknown: true},
	} {
		documents := []string{
			fixture.Object("cluster.x-k8s.io/v1beta2", "Cluster", "c", "", "spec: {infrastructureRef: {apiGroup: "+group+", kind: VSphereCluster, name: c}}"),
			fixture.Object(group+"/v1beta1", "VSphereCluster", "c", "", "spec: {"+c.spec+"}"),
		}
		for i, datacenter := range c.pools {
			pool := fmt.Sprint("p", i)
			documents = append(documents, fixture.Object("cluster.x-k8s.io/v1beta2", "MachineDeployment", pool, "",
				"spec: {clusterName: c, template: {spec: {infrastructureRef: {apiGroup: "+group+", kind: VSphereMachineTemplate, name: "+pool+"}}}}"))
			if datacenter != "missing" {
				documents = append(documents, fixture.Object(group+"/v1beta1", "VSphereMachineTemplate", pool, "", fmt.Sprintf("spec: {template: {spec: {datacenter: %q}}}", datacenter)))
			}
		}
		w, g := fixture.World(t, documents...), NewWithT(t)
		view := w.Describe(w.Clusters[0])
		g.Expect(view.Facts.Datacenters).To(Equal(append([]string{}, c.want...)), name)
		g.Expect(view.Unknown["Facts.Datacenters"] != "").To(Equal(c.unknown), name)
	}
}
