package plan_test

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/deliver"
	"github.com/fitout-dev/fitout/internal/core/revision"
	"github.com/fitout-dev/fitout/internal/test/fixture"
)

func TestOnlyBuiltinsLeaveKubeSystemOnAutopilot(t *testing.T) {
	g := NewWithT(t)
	gke := fixture.Cluster{Spec: "controlPlaneRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: GCPManagedControlPlane, name: c}"}.String()
	on := func(autopilot bool, name string) (string, []v1alpha1.Release, func([]v1alpha1.Release) bool) {
		plane := fixture.Object("infrastructure.cluster.x-k8s.io/v1beta1", "GCPManagedControlPlane", "c", "", fmt.Sprintf("spec: {enableAutopilot: %t}", autopilot))
		d, releases := fixture.Rendered(t, nil, gke, plane, fixture.Set("{name: "+name+"}"), fixture.Addon("own", "namespace: kube-system"))
		return revision.TargetID(d.Target), deliver.Recorded(releases), func(old []v1alpha1.Release) bool {
			_, problem := deliver.Replace(old, releases, false, false)
			return problem == nil
		}
	}
	standardID, standard, _ := on(false, "olm")
	autopilotID, autopilot, replaces := on(true, "olm")
	g.Expect(standard).To(HaveEach(HaveField("Namespace", "kube-system")))
	g.Expect(autopilot).To(HaveEach(HaveField("Namespace", "fitout-addons")))
	g.Expect(autopilotID).NotTo(Equal(standardID), "renders are cached by it")
	g.Expect(replaces(standard)).To(BeTrue(), "an install that kube-system refused moves without consent")

	standardID, _, _ = on(false, "own")
	autopilotID, autopilot, _ = on(true, "own")
	g.Expect(autopilot).To(HaveEach(HaveField("Namespace", "kube-system")))
	g.Expect(autopilotID).To(Equal(standardID))

	unread := fixture.Preview(t, nil, gke, fixture.Set("{name: olm}")).Plan.Addons[0]
	g.Expect(unread.Message).To(ContainSubstring("whether the cluster is GKE Autopilot"))
}
