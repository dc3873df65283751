package deliver_test

import (
	"strings"
	"testing"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/deliver"
	"github.com/fitout-dev/fitout/internal/core/inventory"
)

func TestAMissingWorkloadIsMoreThanDrift(t *testing.T) {
	for name, c := range map[string]struct {
		deleted  string
		unlisted bool
		want     v1alpha1.State
	}{
		"a Deployment":                     {"Deployment default/app", false, v1alpha1.StateWaiting},
		"one that the agent does not name": {"Deployment default/app", true, v1alpha1.StateWaiting},
		"a ConfigMap":                      {"ConfigMap default/app", false, v1alpha1.StateReady},
		"a ConfigMap that is not named":    {"ConfigMap default/app", true, v1alpha1.StateReady},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.give(addon{name: "app", main: "ConfigMap default/app, Deployment default/app", once: true})
			w.rest()
			delete(w.objects, ref(c.deleted))
			if w.bundles[0].MoreMissing = c.unlisted; !c.unlisted {
				w.bundles[0].Missing = []inventory.Ref{ref(c.deleted)}
			}
			s := w.snapshot()
			got := deliver.Resolve(&s, w.supply).Status.Addons[0]
			says := strings.Contains(got.Message, "lacks Deployment default/app") && strings.Contains(got.Next, "syncPolicy: Once")
			if got.State != c.want || got.Steps[0].State != c.want || says == (c.want == v1alpha1.StateReady) {
				t.Errorf("want %s, got %+v", c.want, got)
			}
		})
	}
}
