package plan_test

import (
	"context"
	"errors"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/cli/preview"
	"github.com/fitout-dev/fitout/internal/core/plan"
	"github.com/fitout-dev/fitout/internal/core/revision"
	"github.com/fitout-dev/fitout/internal/test/fixture"
)

const ownToken = `{clusterSecret: "{{ .Cluster.metadata.name }}-token", key: token, path: token}`

func withItem(item string) string {
	return fixture.Set("{name: a, valuesFrom: ["+item+"]}, {name: b}") + fixture.Addon("a", "") + fixture.Addon("b", "")
}

func TestWhatHoldsAnAddonThatReadsTheClustersOwn(t *testing.T) {
	const label = "kubectl label secret c-token -n default fitout.cluster.x-k8s.io/source=true"
	optional := `{clusterSecret: c-token, key: token, optional: true}`
	for name, c := range map[string]struct{ item, object, want, says string }{
		"labelled":                 {ownToken, fixture.Labelled(fixture.Secret("c-token", "token: x")), "Deliver", ""},
		"missing":                  {ownToken, "", "Error SourceMissing", "Secret default/c-token does not exist; create it, and run: " + label},
		"in another namespace":     {ownToken, fixture.Labelled(fixture.Secret("other/c-token", "token: x")), "Error SourceMissing", "does not exist"},
		"unlabelled":               {ownToken, fixture.Secret("c-token", "tokem: x"), "Error SourceMissing", "lacks the label that lets a set read it; run: " + label},
		"labelled false":           {ownToken, fixture.Object("v1", "Secret", "c-token", `labels: {fitout.cluster.x-k8s.io/source: "false"}`, ""), "Error SourceMissing", "lacks the label"},
		"no such key":              {ownToken, fixture.Labelled(fixture.Secret("c-token", "tokem: x")), "Error SourceMissing", `has no key "token"; add it or set key; did you mean "tokem"`},
		"optional and missing":     {optional, "", "Deliver", ""},
		"optional without the key": {optional, fixture.Labelled(fixture.Secret("c-token", "")), "Deliver", ""},
		"optional and unlabelled":  {optional, fixture.Secret("c-token", "token: x"), "Error SourceMissing", label},
		"a ConfigMap":              {"{clusterConfigMap: m}", fixture.ConfigMap("m", ""), "Error SourceMissing", "kubectl label configmap m -n default"},
		"a name with a namespace":  {"{clusterSecret: other/c-token}", "", "Error TemplateFailed", "not the name of an object"},
		"a template that fails":    {`{clusterSecret: "{{ .Cluster.nope }}"}`, "", "Error TemplateFailed", "valuesFrom[0]: clusterSecret: "},
		"a path into a list":       {`{clusterSecret: c-token, path: "a[0]"}`, "", "Error InvalidEntry", "cannot lead into a list"},
		"not YAML":                 {"{clusterSecret: c-token}", fixture.Labelled(fixture.Secret("c-token", `values.yaml: "*hunter22"`)), "Error TemplateFailed", "Secret default/c-token, key values.yaml"},
	} {
		t.Run(name, func(t *testing.T) {
			in := inputOf(t, withItem(c.item), c.object)
			files := in.Own
			// Like the manager, it has no stand-ins.
			in.Own = func(ctx context.Context, kind, namespace, name string) (revision.Source, error) {
				source, err := files(ctx, kind, namespace, name)
				source.StandIn = ""
				return source, err
			}
			p, g := planFor(t, in), NewWithT(t)
			g.Expect(summary(p)).To(Equal("a " + c.want + "; b Deliver"))
			g.Expect(messages(p)).To(And(ContainSubstring(c.says), Not(ContainSubstring("hunter22"))))
		})
	}
}

func TestAFailedReadOfAnOptionalSourceHolds(t *testing.T) {
	in := inputOf(t, withItem("{clusterSecret: s, optional: true}"))
	in.Own = func(context.Context, string, string, string) (revision.Source, error) {
		return revision.Source{}, errors.New("timeout")
	}
	NewWithT(t).Expect(summary(planFor(t, in))).To(Equal("a Error SourceUnavailable; b Deliver"))
}

func TestWhatChangesATarget(t *testing.T) {
	own := func(data string) string {
		return withItem(ownToken) + fixture.Labelled(fixture.Secret("c-token", data))
	}
	overridden := func(cluster, token string) string {
		return fixture.Set("{name: a, overrides: [{clusterNames: ["+cluster+"], valuesFrom: [{secret: s, key: k, path: token}]}]}") + fixture.Addon("a", "") + fixture.Secret("s", "k: "+token)
	}
	later := fixture.Set("{name: a}") + fixture.Addon("a", `versions: [{version: 1.0.0}], steps: [{name: s, versions: ">=2", manifests: [{clusterSecret: s}]}, `+fixture.Step("t", fixture.ConfigMap("a", ""))+"]")
	for name, c := range map[string]struct {
		from, to string
		changes  bool
	}{
		"a rotation":                      {own("token: x"), own("token: z"), true},
		"a key that is not read":          {own("token: x"), own("token: x, other: z"), false},
		"a matching override's Secret":    {overridden("c", "x"), overridden("c", "z"), true},
		"another override's Secret":       {overridden("d", "x"), overridden("d", "z"), false},
		"an override for another":         {fixture.Set("{name: a}") + fixture.Addon("a", ""), overridden("d", "x"), false},
		"the source of a step it has not": {later + fixture.Secret("s", ""), later + fixture.Labelled(fixture.Secret("s", "k: x")), false},
	} {
		t.Run(name, func(t *testing.T) {
			in, g := inputOf(t, c.to), NewWithT(t)
			from, to := planFor(t, inputOf(t, c.from)).Addons[0], planFor(t, in).Addons[0]
			g.Expect([]plan.Action{from.Action, to.Action}).To(HaveEach(plan.Deliver))
			g.Expect(revision.TargetID(from.Target) != revision.TargetID(to.Target)).To(Equal(c.changes))
			g.Expect(plan.Follows(to.Target, to.Revision, in.View.Cluster)).To(BeTrue())
			g.Expect(to.Revision.Serves(from.Target)).To(Equal(!c.changes || from.Target.Sources != ""))
		})
	}
}

// A guess at a Secret can be tested against a revision's name only with the whole revision. The same must hold here.
func TestTheNameOfACopyDependsOnTheWholeRevision(t *testing.T) {
	target := func(description string) v1alpha1.Target {
		return planFor(t, inputOf(t, fixture.Set("{name: a, valuesFrom: ["+ownToken+"], overrides: [{selector: {}, valuesFrom: [{secret: c-token, key: token, path: b}]}]}"),
			fixture.Addon("a", "description: "+description), fixture.Labelled(fixture.Secret("c-token", "token: x")))).Addons[0].Target
	}
	one, other, g := target("one"), target("other"), NewWithT(t)
	g.Expect(one.Sources).NotTo(Equal(other.Sources))
	g.Expect(one.ValuesFrom).NotTo(Equal(other.ValuesFrom))
	g.Expect(one.Revision[len(revision.Base(one.Revision)):]).NotTo(Equal(other.Revision[len(revision.Base(other.Revision)):]))
}

func TestAMoveWithKubernetesTakesNoRotationAlong(t *testing.T) {
	set := fixture.Set("{name: a, valuesFrom: ["+ownToken+"]}") + fixture.Addon("a", `versions: [{version: 2.0.0, kubernetes: ">=1.35"}, {version: 1.0.0, kubernetes: "<1.35"}]`)
	first := planFor(t, inputOf(t, set, fixture.Labelled(fixture.Secret("c-token", "token: old")))).Addons[0]
	for _, secret := range []string{fixture.Labelled(fixture.Secret("c-token", "token: new")), fixture.Secret("c-token", "token: unlabelled")} {
		in := inputOf(t, set, secret, fixture.Cluster{Minor: "1.35"}.String())
		in.Recorded.Addons = []v1alpha1.Assignment{{Name: "a", Set: first.Set, Target: first.Target, Installed: true}}
		in.Running = map[string]*revision.Revision{"a": first.Revision}
		NewWithT(t).Expect(planFor(t, in).Addons[0].Now).To(And(HaveField("Version", "2.0.0"), HaveField("Sources", first.Target.Sources)))
	}
}

// Migrate acts on what it plans, so it must get no stand-in.
func TestObjectsFromAClusterGetNoStandIn(t *testing.T) {
	tree, g := fixture.Tree(t, withItem("{secret: s}")), NewWithT(t)
	tree.Live = true
	w, err := preview.FromTree(tree)
	g.Expect(err).To(Succeed())
	g.Expect(w.Sets[0].Entries["a"].Problem.Message).To(ContainSubstring("Secret default/s does not exist"))
}
