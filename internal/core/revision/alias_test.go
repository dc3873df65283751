package revision_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/cli/preview"
	"github.com/fitout-dev/fitout/internal/core/revision"
	"github.com/fitout-dev/fitout/internal/core/seq"
	"github.com/fitout-dev/fitout/internal/test/fixture"
)

func TestReportedHasWhatAnAliasLeadsTo(t *testing.T) {
	for name, tt := range map[string]struct {
		entries      string
		own          bool
		status, want []string
	}{
		"not yet planned": {entries: "{name: cloud-controller}", want: []string{"cloud-controller"}},
		"a built-in":      {entries: "{name: cloud-controller}", status: []string{"aws-ccm"}, want: []string{"aws-ccm"}},
		"skipped":         {entries: "{name: cloud-controller}", status: []string{"cloud-controller"}, want: []string{"cloud-controller"}},
		"its own entry":   {entries: "{name: cloud-controller}, {name: aws-ccm}", status: []string{"aws-ccm"}, want: []string{"aws-ccm"}},
		"a user's Addon":  {entries: "{name: cloud-controller}", own: true, status: []string{"aws-ccm"}, want: []string{"cloud-controller"}},
	} {
		set, status := &fixture.Tree(t, fixture.Set(tt.entries)).Sets[0], &v1alpha1.ClusterAddonsStatus{}
		if tt.own {
			set.Status.Addons = []v1alpha1.EntryStatus{{Name: "cloud-controller", Revision: "v1-a"}}
		}
		status.Addons = seq.Map(tt.status, func(name string) v1alpha1.AddonStatus { return v1alpha1.AddonStatus{Name: name} })
		NewWithT(t).Expect(seq.Map(revision.Reported(set, status), func(m revision.Member) string { return m.Name })).To(Equal(tt.want), name)
	}
}

func TestALaterBuiltinDoesNotReplaceADeletedAddonUnasked(t *testing.T) {
	g := NewWithT(t)
	for name, want := range map[string]OmegaMatcher{"cilium": MatchError(revision.ErrAddonGone), "calico": Succeed()} {
		tree := fixture.Tree(t, fixture.Set("{name: "+name+"}"), fixture.Addon(name, ""))
		set := &tree.Sets[0]
		own, err := revision.Resolve(set, set.Spec.Addons[0], preview.LibraryOf(tree, "default"), nil)
		g.Expect(err).To(Succeed())
		empty := preview.LibraryOf(tree, "other")
		_, err = revision.Resolve(set, set.Spec.Addons[0], empty, own)
		g.Expect(err).To(want, name)
		g.Expect(revision.Resolve(set, set.Spec.Addons[0], empty, nil)).To(HaveField("Builtin", revision.BuiltinID(name)), "once it is accepted")
	}
}

// Such a set must not reach other namespaces without a namespaceSelector.
func TestASetUsesTheSecretsOfAnAddonBehindAnAlias(t *testing.T) {
	tree := fixture.Tree(t, fixture.Set("{name: cloud-controller}"), fixture.Addon("aws-ccm", "valuesFrom: [{secret: keys}]"))
	NewWithT(t).Expect(preview.Resolve(&tree.Sets[0], preview.LibraryOf(tree, "default"), nil).UsesSecrets).To(BeTrue())
}
