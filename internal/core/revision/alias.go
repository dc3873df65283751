package revision

import (
	"slices"
	"sync"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/bundles"
)

// aliases are the entry names that stand for one built-in on each cloud, by its role.
var aliases = map[string]string{v1alpha1.RoleCCM: v1alpha1.CloudController, "csi": v1alpha1.CloudStorage}

// Choice is a built-in that an alias stands for on one infrastructure.
type Choice struct{ Name, Infrastructure string }

var choices = sync.OnceValue(func() map[string][]Choice {
	all := map[string][]Choice{}
	for _, name := range bundles.Names() {
		addon, _, _ := bundles.Get(name)
		if alias, cloud := aliases[addon.Spec.Role], addon.Labels[v1alpha1.InfrastructureLabel]; alias != "" && cloud != "" {
			all[alias] = append(all[alias], Choice{name, cloud})
		}
	}
	return all
})

// Choices lists what an alias can stand for. It is empty for any other name.
func Choices(alias string) []Choice { return choices()[alias] }

// GoesBy reports whether name is an add-on's own, or an alias that can stand for it.
func GoesBy(addon, name string) bool {
	return addon == name || slices.ContainsFunc(Choices(name), func(c Choice) bool { return c.Name == addon })
}

// Member is an add-on that a set can give: an entry, under the add-on's real name.
type Member struct {
	v1alpha1.Entry
	// Index is the entry's place in the set.
	Index int
	// Alias is the entry's name, if that differs. The member is then only for clusters on its Infrastructure.
	Alias, Infrastructure string
}

// Members lists a set's entries, with each alias replaced by its built-ins. own says whether a name is a user's Addon, and so no alias.
// A built-in that the set also names keeps that entry, which is how one cloud gets its own values.
func Members(set *v1alpha1.AddonSet, own func(name string) bool) []Member {
	var members []Member
	for i, entry := range set.Spec.Addons {
		if len(Choices(entry.Name)) == 0 || own(entry.Name) {
			members = append(members, Member{Entry: entry, Index: i})
			continue
		}
		for _, choice := range Choices(entry.Name) {
			if !slices.ContainsFunc(set.Spec.Addons, func(e v1alpha1.Entry) bool { return e.Name == choice.Name }) {
				member := Member{Entry: entry, Index: i, Alias: entry.Name, Infrastructure: choice.Infrastructure}
				member.Name = choice.Name
				members = append(members, member)
			}
		}
	}
	return members
}

// MembersIn is Members among a namespace's Addons.
func MembersIn(set *v1alpha1.AddonSet, library Library) []Member {
	return Members(set, func(name string) bool { return library.Addons()[name] != nil })
}

// PublishedMembers is Members as the manager last resolved the set.
func PublishedMembers(set *v1alpha1.AddonSet) []Member {
	return Members(set, func(name string) bool {
		status := set.Status.Addon(name)
		return status != nil && (status.Revision != "" || status.Error != "")
	})
}

// Reported lists the members that a cluster's status should have, if the set selects it.
// Of an alias, that is the built-in which is there or, while nothing answers to it, the alias itself.
func Reported(set *v1alpha1.AddonSet, status *v1alpha1.ClusterAddonsStatus) []Member {
	all := PublishedMembers(set)
	members := slices.DeleteFunc(slices.Clone(all), func(m Member) bool { return m.Alias != "" && status.Addon(m.Name) == nil })
	for i, entry := range set.Spec.Addons {
		expanded := slices.ContainsFunc(all, func(m Member) bool { return m.Alias == entry.Name })
		answered := slices.ContainsFunc(members, func(m Member) bool { return GoesBy(m.Name, entry.Name) })
		if expanded && (!answered || status.Addon(entry.Name) != nil) {
			members = append(members, Member{Entry: entry, Index: i})
		}
	}
	return members
}
