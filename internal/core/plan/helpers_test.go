package plan_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/content/engine"
	"github.com/fitout-dev/fitout/internal/core/plan"
	"github.com/fitout-dev/fitout/internal/core/render"
	"github.com/fitout-dev/fitout/internal/core/revision"
	"github.com/fitout-dev/fitout/internal/test/fixture"
)

type shape = fixture.Cluster

func inputOf(t testing.TB, documents ...string) plan.Input {
	t.Helper()
	w := fixture.World(t, documents...)
	c := w.Clusters[0]
	return plan.Input{View: w.Describe(c), NamespaceLabels: w.NamespaceLabels[c.Namespace], Sets: w.Sets, Own: w.Own}
}

func planFor(t testing.TB, in plan.Input) plan.Plan {
	e := engine.Local()
	return plan.New(e, render.New(e, nil)).For(t.Context(), in)
}

// summary has one line for each decision: its name, its action and then its version or its reason.
func summary(p plan.Plan) string {
	var lines []string
	for _, d := range p.Addons {
		detail := d.Reason
		if d.Action == plan.Deliver {
			detail = plan.Reason(d.Target.Version)
		}
		lines = append(lines, strings.TrimSpace(fmt.Sprintf("%s %s %s", d.Name, d.Action, detail)))
	}
	return strings.Join(lines, "; ")
}

func messages(p plan.Plan) string {
	var all []string
	for _, d := range p.Addons {
		all = append(append(all, d.Message), d.Warnings...)
	}
	return strings.TrimSpace(strings.Join(all, "\n"))
}

// history plays the controller's part for one cluster.
type history struct {
	t         testing.TB
	record    v1alpha1.ClusterAddonsSpec
	revisions map[string]*revision.Revision
	queued    map[string]v1alpha1.QueuedChange
	// moved says that this management cluster has no Fleet objects for the add-ons.
	moved bool
}

// running returns a cluster on which all that the documents give is installed.
func running(t testing.TB, documents ...string) *history {
	t.Helper()
	h := &history{t: t}
	if p := h.pass(documents...); len(h.record.Addons) == 0 {
		t.Fatalf("nothing was installed: %s", messages(p))
	}
	h.install()
	return h
}

func (h *history) install() {
	for i := range h.record.Addons {
		a := &h.record.Addons[i]
		a.Installed, a.Releases = true, []v1alpha1.Release{{Step: "main", Name: a.Name, Namespace: "default"}}
	}
}

func (h *history) pass(documents ...string) plan.Plan {
	h.t.Helper()
	return h.passWith(inputOf(h.t, documents...))
}

func (h *history) passWith(in plan.Input) plan.Plan {
	if h.revisions == nil {
		h.revisions = map[string]*revision.Revision{}
	}
	for _, set := range in.Sets {
		for _, resolved := range set.Entries {
			for _, rev := range []*revision.Revision{resolved.Revision, resolved.LastGood} {
				if rev != nil {
					h.revisions[rev.Name] = rev
				}
			}
		}
	}
	in.Recorded, in.Running = h.record, map[string]*revision.Revision{}
	for _, a := range h.record.Addons {
		in.Running[a.Name] = h.revisions[a.Revision]
	}
	p := planFor(h.t, in)
	h.record, h.queued = plan.Record(h.record, p, func(string) bool { return !h.moved })
	return p
}
