package engine

import (
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fitout-dev/fitout/internal/core/health"
)

func TestTheSandboxCutsOffWhatCELCannot(t *testing.T) {
	g := NewWithT(t)
	question := health.Question{Objects: []*unstructured.Unstructured{{Object: map[string]any{"kind": "Gadget", "size": int64(1)}}}}
	question.Check.ReadyWhen = "self.size + 1 == 2"
	g.Expect(newTestSandbox(t, Limits{}).Judge(t.Context(), question)).To(Equal([]health.Verdict{{}}))

	// One comparison of two lists, which are cheap to make and have 2^50 items.
	question.Check.ReadyWhen = "[1]" + strings.Repeat(".map(a, dyn([a, a]))", 50) + ".all(a, a == a)"
	g.Expect(newTestSandbox(t, Limits{Timeout: time.Second}).Judge(t.Context(), question)).To(
		ConsistOf(And(HaveField("Failed", true), HaveField("Fault", ContainSubstring("time limit of 1s")))))
}
