package fleet

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/types"
)

// Clusters hold these names, so they may never change.
func TestNamesNeverChange(t *testing.T) {
	g := NewWithT(t)
	in := func(name string) types.NamespacedName { return types.NamespacedName{Namespace: "prod", Name: name} }
	g.Expect(ObjectName(in("eu-1"), "calico", "operator")).To(Equal("eu-1-calico-operator-10c74da37e1a"))
	g.Expect(ObjectName(in("a."+strings.Repeat("b", 60)), "calico", "operator")).To(Equal("a-" + strings.Repeat("b", 38) + "-e685c4a6224f"))
	g.Expect(ObjectName(in("fleet"), "agent", "main")).To(Equal("x-fleet-agent-main-068c6a49a0de"))
	g.Expect(ClusterID(in("eu-1"))).To(Equal("efd73dcdfdd48220ee146716296b53a8"))
	g.Expect(ObjectName(in("a-b"), "c", "d")).NotTo(Equal(ObjectName(in("a"), "b-c", "d")))
}

func TestAgentMarks(t *testing.T) {
	g := NewWithT(t)
	labels, annotations := AgentMarks("app", "")
	g.Expect(annotations).To(Equal(map[string]string{"objectset.rio.cattle.io/id": "default-app"}))
	g.Expect(labels).To(Equal(map[string]string{"objectset.rio.cattle.io/hash": "283d90d253b9fd97eeabbc1c69ef4cb84528e978"}))
	g.Expect(DeliveredBy(annotations, "app", "scope")).To(BeTrue())
	g.Expect(DeliveredBy(annotations, "other", "")).To(BeFalse())

	long := strings.Repeat("a", 53)
	_, annotations = AgentMarks(long, "cattle-fleet-system")
	g.Expect(annotations[setIDAnnotation]).To(HaveLen(63))
	g.Expect(DeliveredBy(annotations, long, "cattle-fleet-system")).To(BeTrue())
}
