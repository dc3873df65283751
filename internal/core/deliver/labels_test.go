package deliver_test

import (
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/deliver"
	"github.com/fitout-dev/fitout/internal/core/plan"
	"github.com/fitout-dev/fitout/internal/core/seq"
)

// did comes to rest, and returns the kinds of write on the way.
func (w *world) did() []string {
	w.changes = nil
	w.rest()
	return slices.Compact(seq.Map(w.changes, func(c change) string { return c.what }))
}

func TestLabelsComeBeforeTheObjects(t *testing.T) {
	g, w := NewWithT(t), newWorld(t)
	w.give(addon{name: "app", main: "Deployment default/app", tier: "a"})
	g.Expect(w.did()).To(Equal([]string{"label map[tier:a]", "put", "write"}))
	w.restart()
	g.Expect(w.did()).To(BeEmpty())
	w.edit("app", func(a *addon) { a.tier = "" })
	g.Expect(w.did()).To(Equal([]string{"label map[]", "put"}))
	w.edit("app", func(a *addon) { a.edition = "2" })
	g.Expect(w.did()).To(Equal([]string{"put", "write"}))

	w = newWorld(t)
	w.agentDown = true
	w.give(addon{name: cni, main: "DaemonSet default/net", tier: "a"})
	g.Expect(w.did()[:2]).To(Equal([]string{"label map[tier:a]", "write"}), "a direct install")
}

func TestOnlyNewLabelsHoldAChange(t *testing.T) {
	for name, c := range map[string]struct {
		addon, tier string
		broken      bool
		want        bool
	}{
		"new labels":         {"app", "b", false, false},
		"the same labels":    {"app", "a", false, true},
		"a change of a CNI":  {cni, "b", false, false},
		"the fix of a CNI":   {cni, "b", true, true},
		"the fix of another": {"app", "b", true, false},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.give(addon{name: c.addon, main: "DaemonSet default/a", tier: "a"})
			if w.rest(); c.broken {
				w.crash(c.addon)
				w.rest()
			}
			w.edit(c.addon, func(a *addon) { a.tier, a.edition = c.tier, "2" })
			for range 20 {
				if w.round(); w.record.Addon(c.addon).Revision == w.given(c.addon).revision().Name {
					break
				}
			}
			s := w.snapshot()
			s.Refused[deliver.AttemptOf(c.addon, deliver.Label{})] = &plan.Problem{Reason: v1alpha1.ReasonWriteFailed, Message: "the webhook is down"}
			got := deliver.Resolve(&s, w.supply).Addons[0]
			put := slices.ContainsFunc(got.Writes, func(write deliver.Write) bool { _, ok := write.(deliver.Put); return ok })
			if put != c.want || strings.Contains(got.Message, "the webhook is down") == c.want {
				t.Errorf("put: %v, and it says %q", put, got.Message)
			}
		})
	}
}

func TestTwoValuesForOneLabel(t *testing.T) {
	g, w := NewWithT(t), newWorld(t)
	w.give(addon{name: "a", main: "ConfigMap default/a", tier: "x"})
	w.rest()
	w.give(addon{name: "b", main: "ConfigMap default/b", tier: "y"})
	g.Expect(w.did()).To(BeEmpty())
	g.Expect(w.status.Addon("b").Message).To(ContainSubstring("the add-on a give tier on Namespace default different values"))
	w.edit("a", func(a *addon) { a.edition = "2" })
	g.Expect(w.did()).To(Equal([]string{"label map[tier:x]", "put", "write"}), "the first is not held up")
	w.edit("b", func(a *addon) { a.tier = "x" })
	g.Expect(w.did()).To(Equal([]string{"label map[tier:x]", "put", "write"}))
}
