package workload

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/internal/core/inventory"
	"github.com/fitout-dev/fitout/internal/test/testenv"
)

func TestLabelLeavesWhatIsOthers(t *testing.T) {
	g, server := NewWithT(t), testenv.Start(t)
	cluster := connect(t, server)
	type keys = map[string]string
	label := func(addon, name string, labels keys) *corev1.Namespace {
		g.Expect(cluster.Label(t.Context(), addon, name, Marks{Labels: labels, Annotations: labels})).To(Succeed())
		var namespace corev1.Namespace
		g.Expect(server.Client.Get(t.Context(), client.ObjectKey{Name: name}, &namespace)).To(Succeed())
		delete(namespace.Labels, corev1.LabelMetadataName)
		return &namespace
	}
	var theirs corev1.Namespace
	theirs.Name, theirs.Labels, theirs.Annotations = "shared", keys{"team": "x", "level": "low"}, keys{"team": "x"}
	g.Expect(server.Client.Create(t.Context(), &theirs)).To(Succeed())
	g.Expect(label("a", "shared", keys{"team": "x", "level": "high", "both": "1", "own": "1"}).Labels).To(HaveKeyWithValue("level", "high"))
	label("b", "shared", keys{"both": "1"})
	left := label("a", "shared", nil)
	g.Expect([]keys{left.Labels, left.Annotations}).To(HaveEach(keys{"team": "x", "both": "1"}))

	g.Expect(label("a", "new", keys{"own": "1"}).Labels).To(Equal(keys{"own": "1"}))
	label("b", "new", nil)
	g.Expect(label("a", "new", nil).Annotations).To(Equal(keys{inventory.OwnerAnnotation: "a"}))
}
