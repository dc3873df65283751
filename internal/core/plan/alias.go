package plan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/revision"
	"github.com/fitout-dev/fitout/internal/core/seq"
)

// Members lists the add-ons that the set can give.
func (s Set) Members() []revision.Member {
	return revision.Members(s.AddonSet, func(name string) bool {
		_, resolved := s.Entries[name]
		return resolved
	})
}

// gave reports whether the cluster has an add-on from the set. A record that was lost does not say whose it is.
func (s Set) gave(recorded *v1alpha1.Assignment) bool {
	return recorded != nil && (recorded.Set == s.Key() || recorded.Set == "") && recorded.Removal != v1alpha1.RemovalKept
}

// entriesFor narrows a set's members to one cluster. An alias that leads to no built-in there gets a decision under its own name.
func entriesFor(in Input, set Set) (entries []v1alpha1.Entry, unmet []Decision) {
	members := set.Members()
	for _, m := range members {
		suits := m.Infrastructure == in.View.Facts.Infrastructure && !set.gave(in.Recorded.Addon(m.Alias))
		// One that runs is planned whatever the facts now say, so that a wrong fact never passes for a removal.
		recorded := in.Recorded.Addon(m.Name)
		if m.Alias == "" || suits || recorded != nil && (recorded.Set == set.Key() || recorded.Set == "") {
			entries = append(entries, m.Entry)
		}
	}
	for _, entry := range set.Spec.Addons {
		if slices.ContainsFunc(members, func(m revision.Member) bool { return m.Alias == entry.Name }) {
			if d, ok := unmetAlias(in, set, entry); ok {
				unmet = append(unmet, d)
			}
		}
	}
	return entries, unmet
}

func unmetAlias(in Input, set Set, entry v1alpha1.Entry) (Decision, bool) {
	d := Decision{Name: entry.Name, Set: set.Key(), Controls: entry.Controls}
	clouds := seq.Map(revision.Choices(entry.Name), func(c revision.Choice) string { return c.Infrastructure })
	slices.Sort(clouds)
	why, unknown := in.View.Unknown["Facts.Infrastructure"]
	switch recorded := in.Recorded.Addon(entry.Name); {
	case set.gave(recorded):
		d.Controls = recorded.Controls
		d.Fail(Problemf(v1alpha1.ReasonInvalidEntry, "the cluster runs Addon %s/%s, which is gone", set.Namespace, entry.Name).
			Then("put it back; to move to the built-in, take the entry out of the set and then add it again"))
	case unknown:
		d.Fail(Problemf(v1alpha1.ReasonFactUnknown, ".Facts.Infrastructure is not known: %s", why))
	case slices.Contains(clouds, in.View.Facts.Infrastructure):
		return d, false
	default:
		d.Action = Skip
		d.Problem = *Problemf(v1alpha1.ReasonSkipped, "the cluster's infrastructure is %s, and the catalog has one for %s",
			cmp.Or(in.View.Facts.Infrastructure, "not given"), strings.Join(clouds, ", "))
	}
	return d, true
}
