package plan_test

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/fitout-dev/fitout/internal/core/revision"
	"github.com/fitout-dev/fitout/internal/test/fixture"
)

func TestAdoptedStaysAsItWasAtTheInstall(t *testing.T) {
	addon := fixture.Addon("a", `valuesTemplate: "a: {{ .Adopted }}"`)
	entry := func(adopt bool) string { return fixture.Set(fmt.Sprintf("{name: a, adopt: %t}", adopt)) }
	for name, c := range map[string]struct {
		from  bool
		state string
		want  bool
	}{
		"adopt is taken out":       {true, "ready", true},
		"before it is ready":       {true, "begun", true},
		"with a lost record":       {true, "lost", true},
		"before anything is done":  {true, "blocked", false},
		"adopt is added":           {false, "ready", false},
		"added, and a lost record": {false, "lost", false},
		"added to a blocked one":   {false, "blocked", true},
		"added as it begins":       {false, "begun", true},
	} {
		t.Run(name, func(t *testing.T) {
			h := running(t, addon, entry(c.from))
			switch a := &h.record.Addons[0]; c.state {
			case "lost":
				a.Hash, a.Inputs = revision.TargetID(a.Target), ""
			case "blocked":
				a.Installed, a.Releases = false, nil
			case "begun":
				a.Installed = false
			}
			NewWithT(t).Expect(h.pass(addon, entry(!c.from)).Addons[0].Target.Inputs).To(Equal(fmt.Sprintf(`{"Adopted":%t}`, c.want)))
		})
	}
}

// So it is when a user's own Addon gives way to the built-in of its name.
func TestAdoptedFollowsTheEntryWhenATemplateFirstNamesIt(t *testing.T) {
	for _, adopt := range []bool{true, false} {
		set := fixture.Set(fmt.Sprintf("{name: a, adopt: %t}", adopt))
		p := running(t, fixture.Addon("a", "role: csi"), set).pass(fixture.Addon("a", `valuesTemplate: "a: {{ .Adopted }}"`), set)
		NewWithT(t).Expect(p.Addons[0].Target.Inputs).To(Equal(fmt.Sprintf(`{"Adopted":%t}`, adopt)))
	}
}

func TestSourcesIDFollowsEverySecret(t *testing.T) {
	g := NewWithT(t)
	inputs := func(template, entry, password string) string {
		return planFor(t, inputOf(t, fixture.Addon("a", "valuesTemplate: "+fixture.Quote(template)), fixture.Set("{name: a, "+entry+"}"),
			fixture.Labelled(fixture.Secret("s", "k: "+password)))).Addons[0].Target.Inputs
	}
	const template, item = "a: {{ .SourcesID }}", "valuesFrom: [{secret: s, key: k, path: p}]"
	for entry, follows := range map[string]bool{
		item: true,
		strings.Replace(item, "secret", "clusterSecret", 1): true,
		"overrides: [{clusterNames: [c], " + item + "}]":    true,
		"overrides: [{clusterNames: [d], " + item + "}]":    false,
	} {
		g.Expect(inputs(template, entry, "one") != inputs(template, entry, "two")).To(Equal(follows), entry)
	}
	g.Expect(inputs("a: {{ toJson . }}", item, "one")).To(And(ContainSubstring("Facts"), Not(MatchRegexp("SourcesID|Adopted"))))
}

func TestWhichItemsAreReplaced(t *testing.T) {
	const other = "{clusterSecret: other, key: k, path: %s, optional: %t}"
	for name, c := range map[string]struct {
		replaceable bool
		entry, want string
	}{
		"none":                    {true, "", "s/a s/b s/c"},
		"one of two":              {true, fmt.Sprintf(other, "a", false), "s/b s/c other/a"},
		"both, with the optional": {true, fmt.Sprintf(other+", "+other, "a", false, "b", false), "other/a other/b"},
		"only the optional":       {true, fmt.Sprintf(other, "c", false), "s/a s/b other/c"},
		"not by an optional":      {true, fmt.Sprintf(other, "a", true), "s/a s/b s/c other/a"},
		"not unless it says so":   {false, fmt.Sprintf(other, "a", false), "s/a s/b s/c other/a"},
	} {
		item := fmt.Sprintf("{clusterSecret: s, key: k, replaceable: %t, path: ", c.replaceable)
		d := planFor(t, inputOf(t, fixture.Addon("a", "valuesFrom: ["+item+"a}, "+item+"b}, "+item+"c, optional: true}]"), fixture.Set("{name: a, valuesFrom: ["+c.entry+"]}"))).Addons[0]
		var read []string
		for _, ref := range d.Revision.ValuesFrom(d.Target) {
			read = append(read, ref.Name+"/"+ref.Path)
		}
		NewWithT(t).Expect(strings.Join(read, " ")).To(Equal(c.want), name)
	}
}
