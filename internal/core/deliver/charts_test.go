package deliver_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/fitout-dev/fitout/internal/core/deliver"
	"github.com/fitout-dev/fitout/internal/core/inventory"
)

func TestAnIncompleteRenderDeletesAndRefusesNothing(t *testing.T) {
	for name, c := range map[string]struct{ from, to, recorded, leaving, protect, refusal string }{
		"a workload is unseen":       {from: "a: map ds", to: "a: map map2", recorded: "ds map map2"},
		"all is unseen":              {from: "a: ds", to: "a:", recorded: "ds"},
		"an empty first render":      {to: "a:"},
		"data may really be dropped": {from: "a: map ns pvc", to: "a: map", recorded: "map ns pvc", protect: "ns pvc"},
		"an object moves":            {from: "a: map ds", to: "a: map; b: ds", recorded: "map ds", leaving: "ds", protect: "ds"},
		"another step is emptied":    {from: "a: map; b: map2", to: "a: map; b:", recorded: "map", leaving: "map2", refusal: "step b now renders no objects"},
	} {
		t.Run(name, func(t *testing.T) {
			g, rendered := NewWithT(t), releases(c.to)
			rendered[0].Incomplete, rendered[0].Open.LeftOut = true, []string{"a lookup found nothing"}
			got, problem := deliver.Replace(recorded(c.from), rendered, true, false)
			if c.refusal == "" {
				g.Expect(problem).To(BeNil())
				g.Expect(got.Doomed).To(BeEmpty())
			} else {
				g.Expect(problem).To(HaveField("Message", ContainSubstring(c.refusal)))
			}
			g.Expect([]string{names(inventory.Of(got.Releases...)), names(got.Leaving), names(got.Protect)}).To(Equal([]string{c.recorded, c.leaving, c.protect}))
		})
	}
}
