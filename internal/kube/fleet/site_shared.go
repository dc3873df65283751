package fleet

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/fitout-dev/fitout/internal/core/deliver"
	"github.com/fitout-dev/fitout/internal/core/revision"
)

type stepKey struct{ addon, step string }

// placement is the shared object that a pass has chosen for a step. The choice must not change before the write.
type placement struct{ family, name string }

// present returns what delivers a step now.
func (s *Site) present(addon, step string) (Written, bool) {
	i := slices.IndexFunc(s.objects, func(o Written) bool {
		return o.Addon == addon && o.Step == step && !o.going() && o.Namespace == s.Registration.Target.Namespace && o.ClusterUID == s.ClusterUID
	})
	if i < 0 {
		return Written{}, false
	}
	return s.objects[i], true
}

// shareOf chooses a release's form: it returns nil for an object of its own.
// A change of form is a Helm upgrade, so it waits for a rollout, and for one that upgrades a chart anyway if that could restart pods.
func (s *Site) shareOf(own *Object, request Request, put deliver.Put) *Share {
	key := stepKey{put.Revision.Entry.Name, put.Release.Step}
	old, exists := s.present(key.addon, key.step)
	if !s.Share && !old.Shared {
		return nil
	}
	share := ShareOf(own, request, put.Release)
	if share == nil {
		return nil
	}
	same := old.Content == own.Annotations[specAnnotation] || old.Content == share.family()+share.member.Content
	stays := exists && (old.Target == revision.TargetID(put.Target) || same && (put.Release.Generates() || len(put.Release.Hooks) > 0))
	if stays && !old.Shared || !stays && !s.Share {
		return nil
	}
	switch chosen := s.placed[key]; {
	case old.Shared && strings.HasPrefix(old.Content, share.family()):
		share.common.Name = old.Name
	case chosen.family == share.family():
		share.common.Name = chosen.name
	default:
		share.common.Name = s.Client.groups.place(share)
	}
	if s.placed == nil {
		s.placed = map[stepKey]placement{}
	}
	s.placed[key] = placement{share.family(), share.common.Name}
	return share
}

// withLeftovers adds what a shared object still deploys on the cluster without having it as a member, as after an edit by hand.
// Two BundleDeployments of one release would undo each other's work.
func (s *Site) withLeftovers(objects []Written) []Written {
	target := s.Registration.Target
	for _, d := range s.Client.groups.deploymentsOn(types.NamespacedName{Namespace: target.Namespace, Name: target.Name}) {
		source, exists := s.Client.groups.byName(d.Namespace, d.Name)
		if exists && !slices.ContainsFunc(objects, func(o Written) bool { return o.Namespace == d.Namespace && o.Name == d.Name }) {
			left := source.written(s.Cluster, member{FleetCluster: target.Name, Label: target.LabelValue, ClusterUID: s.ClusterUID})
			left.Leftover = true
			objects = append(objects, left)
		}
	}
	return objects
}

// askShared reports whether it has dealt with the request.
func (s *Site) askShared(object Written, ask deliver.Ask) bool {
	// The shard that a cluster has left may be down.
	abandon := object.Shard != s.Registration.Target.Shard && s.Registration.Registered && !object.Abandoned
	switch {
	case ask.Verb != deliver.Withdraw:
		s.Client.groups.change(object.groupKey(), s.Cluster, nil, asked(ask.Verb, ask.Release.Applied))
	case abandon && !object.Derived:
		s.Client.groups.change(object.groupKey(), s.Cluster, nil, leave(object, true))
	default:
		return false
	}
	return true
}
