package fleet

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/deliver"
	"github.com/fitout-dev/fitout/internal/core/render"
	"github.com/fitout-dev/fitout/internal/test/fixture"
)

// sharer returns a function that gives a cluster's share of a chart. change may adjust what it is built from.
func sharer(t *testing.T) func(cluster string, change func(*Request, *render.Chart)) *Share {
	d, releases := fixture.Rendered(t, fixture.Mirror(t, fixture.Chart{Name: "app", Files: map[string]string{"templates/m.yaml": fixture.ConfigMap("m", "a: b")}}),
		fixture.Set("{name: a}"), fixture.Addon("a", "steps: ["+inRepository+"]"))
	return func(name string, change func(*Request, *render.Chart)) *Share {
		cluster, release, chart := types.NamespacedName{Namespace: "default", Name: name}, releases[0], *releases[0].Chart
		request := Request{Cluster: cluster, Fleet: StandaloneTarget(cluster, nil), Revision: d.Revision, Target: d.Target, HelmKind: KindHelmOp}
		if release.Chart = &chart; change != nil {
			change(&request, &chart)
		}
		own, err := NewBuilder().Build(request, release)
		NewWithT(t).Expect(err).To(Succeed())
		return ShareOf(own.Object, request, release)
	}
}

func TestWhatClustersShare(t *testing.T) {
	share := sharer(t)
	first := share("one", nil)
	NewWithT(t).Expect(first.name(0)).To(Equal("fitout-a-s-e0c9a1-cde9e5e3-0"), "it is stored on clusters")
	for name, c := range map[string]struct {
		change func(*Request, *render.Chart)
		want   string
	}{
		"other values":        {func(_ *Request, c *render.Chart) { c.Values = map[string]any{"a": "b"} }, "the same"},
		"no drift repair":     {func(r *Request, _ *render.Chart) { r.Once = true }, "the same"},
		"another version":     {func(_ *Request, c *render.Chart) { c.Version = "2.0.0" }, "another"},
		"another shard":       {func(r *Request, _ *render.Chart) { r.Fleet.Shard = "b" }, "another"},
		"another's set":       {func(r *Request, _ *render.Chart) { r.Target.RevisionNamespace = "tenant" }, "another"},
		"a longer history":    {func(_ *Request, c *render.Chart) { c.Options.MaxHistory = 9 }, "another"},
		"a HelmApp":           {func(r *Request, _ *render.Chart) { r.HelmKind = KindHelmApp }, "its own"},
		"values that are big": {func(_ *Request, c *render.Chart) { c.Values = map[string]any{"a": strings.Repeat("x", maxMemberBytes)} }, "its own"},
	} {
		got := "its own"
		if second := share("two", c.change); second != nil {
			got = map[bool]string{true: "the same", false: "another"}[second.family() == first.family()]
		}
		if got != c.want {
			t.Errorf("with %s a cluster gets %s object, want %s", name, got, c.want)
		}
	}
}

func TestClustersWithTheSameOptionsHaveOneEntry(t *testing.T) {
	g, share := NewWithT(t), sharer(t)
	var shares []*Share
	for i := range groupSize + 1 {
		shares = append(shares, share(fmt.Sprint("c", i), func(_ *Request, c *render.Chart) { c.Values = map[string]any{"odd": i%2 == 1} }))
	}
	objects := Gather(shares)
	g.Expect(objects).To(HaveExactElements(HaveField("Spec.Targets", HaveLen(2)), HaveField("Spec.Targets", HaveLen(1))))
	for _, entry := range objects[0].Spec.Targets {
		g.Expect(entry.KeepResources).To(BeTrue())
		g.Expect(labelsOf(entry)).To(HaveLen(groupSize / 2))
		isFirst, _ := ContainElement(ClusterID(shares[0].cluster)).Match(labelsOf(entry))
		g.Expect(entry.Helm.Values).To(HaveKeyWithValue("odd", !isFirst))
	}
}

func TestWhatIsAskedOfAMember(t *testing.T) {
	share := sharer(t)
	type state struct {
		Serial, Forced int64
		Parked, Keeps  bool
	}
	once := func(r *Request, _ *render.Chart) { r.Once = true }
	for name, c := range map[string]struct {
		change  func(*Request, *render.Chart)
		applied bool
		verbs   []deliver.Verb
		want    state
	}{
		"a pause takes it from the agent":        {nil, true, []deliver.Verb{deliver.Pause}, state{1, 0, true, true}},
		"unless the agent has nothing to do":     {once, true, []deliver.Verb{deliver.Pause}, state{1, 0, false, true}},
		"which it has until it has applied":      {once, false, []deliver.Verb{deliver.Pause}, state{1, 0, true, true}},
		"a repair is applied again":              {nil, true, []deliver.Verb{deliver.Pause, deliver.Repair}, state{2, 2, false, true}},
		"a resume is not":                        {once, true, []deliver.Verb{deliver.Pause, deliver.Resume}, state{1, 0, false, true}},
		"a pause sets off no uninstall":          {nil, true, []deliver.Verb{deliver.Unkeep, deliver.Pause}, state{2, 0, false, false}},
		"nor one that may not be called off yet": {nil, false, []deliver.Verb{deliver.Unkeep, deliver.Keep, deliver.Pause}, state{3, 3, false, true}},
		"an uninstall is confirmed":              {nil, true, []deliver.Verb{deliver.Unkeep}, state{2, 0, false, false}},
		"and so is one that is then called off":  {nil, true, []deliver.Verb{deliver.Unkeep, deliver.Keep}, state{3, 3, false, true}},
	} {
		m := put(share("c", c.change).member)(member{})
		for _, verb := range c.verbs {
			m = asked(verb, c.applied)(m)
		}
		entry := m.sealed().entry
		got := state{m.Serial, entry.ForceSyncGeneration, len(entry.ClusterSelector.MatchExpressions) == 2, entry.KeepResources}
		NewWithT(t).Expect(got).To(Equal(c.want), name)
	}
}

func TestSharedObjectOf(t *testing.T) {
	g := NewWithT(t)
	shared := func(step string) string { return sharedPrefix("a", step) + "x" }
	status := &v1alpha1.AddonStatus{Name: "a", Steps: []v1alpha1.StepStatus{
		{Name: "crds", Object: "Bundle/" + shared("crds")}, {Name: "app", Object: "HelmOp/" + shared("app")}, {Name: "own", Object: "Bundle/c-a-own-123456"},
	}}
	g.Expect(SharedObjectOf(status)).To(Equal(shared("app")))
	status.Steps = status.Steps[2:]
	g.Expect(SharedObjectOf(status)).To(BeEmpty())
	g.Expect(SharedObjectOf(nil)).To(BeEmpty())
}
