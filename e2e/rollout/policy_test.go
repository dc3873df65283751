//go:build e2e

package rollout

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/e2e/rig"
)

// policy has a simulated agent: the real one can act as a ServiceAccount only from inside a pod.
func policy(t *testing.T, w world) {
	const cluster, set = "strict/one", "strict/ruled"
	if _, err := w.Management.Client.RESTMapper().RESTMapping(schema.GroupKind{Group: "fleet.cattle.io", Kind: "Policy"}); err != nil {
		t.Skip("this Fleet has no Policy")
	}
	w.Apply("strict", fmt.Sprintf("{apiVersion: %s, kind: Policy, metadata: {name: strict}, requireServiceAccount: true, allowedServiceAccounts: [deployer]}", rig.FleetAPI))
	w.addSimulated(rig.Cluster{Key: cluster})
	w.Apply("strict", addon("ruled", "", workload("Deployment", "ruled"))+addonSet("ruled", everyCluster, "addons: [{name: ruled}]"))
	refused := func(text string) {
		w.AwaitAddon(cluster, "ruled", "refused", func(s v1alpha1.AddonStatus) bool {
			return s.Reason == v1alpha1.ReasonPolicyRefused && strings.Contains(s.Message, text)
		})
	}
	refused("serviceAccount is required")
	w.editSet(set, `{"serviceAccount":"admin"}`)
	refused("disallowed serviceAccount admin")
	w.editSet(set, `{"serviceAccount":"deployer"}`)
	w.awaitComplete(set, 1)
}
