package deliver

import (
	"testing"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/inventory"
	"github.com/fitout-dev/fitout/internal/core/render"
	"github.com/fitout-dev/fitout/internal/core/revision"
)

func TestWhenTheAgentKeepsGeneratedValues(t *testing.T) {
	const key = "v1 Secret kube-system/key"
	inFleet := func(values string) func(*addon) {
		return func(a *addon) { a.delivered = []Delivered{{Addon: "a", Step: "s", Target: a.id, Values: values}} }
	}
	for name, c := range map[string]struct {
		given func(*addon)
		keeps bool
	}{
		"after a direct install":             {func(*addon) {}, true},
		"at a later target":                  {func(a *addon) { a.status.Direct = "" }, false},
		"if the key was there first":         {func(a *addon) { a.Found = []string{key} }, false},
		"when its Bundle is written again":   {inFleet("fitout-a"), true},
		"when an older fitout has delivered": {inFleet(""), false},
	} {
		p := &pass{}
		p.Fleet.Layout, p.View.Cluster = noLayout{}, &clusterv1.Cluster{}
		a := &addon{pass: p, Assignment: &v1alpha1.Assignment{Name: "a"}, rev: &revision.Revision{}, id: "this"}
		a.status.Direct, a.rendering = a.id, []render.Release{{Step: "s", Objects: []render.Object{{Ref: inventory.Parse(key), Generated: key}}}}
		c.given(a)
		if stopped := a.put("s"); stopped != nil || a.writes[0].(Put).Release.Direct != c.keeps {
			t.Errorf("%s: writes %+v, stop %+v", name, a.writes, stopped)
		}
	}
}
