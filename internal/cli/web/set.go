package web

import (
	"net/http"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/cli/diff"
	"github.com/fitout-dev/fitout/internal/core/rollout"
	"github.com/fitout-dev/fitout/internal/core/seq"
	"github.com/fitout-dev/fitout/internal/kube/steer"
)

// mostChips is how many clusters of a wave are named for each stage of progress.
const mostChips = 12

type setBody struct {
	*v1alpha1.AddonSet
	Report   steer.Report
	Rollouts []rolloutCard
	// Done is what an action has just answered.
	Done []string
}

// rolloutCard is one add-on of the set.
type rolloutCard struct {
	steer.Addon
	Set       string
	Unsettled bool
	Lanes     []lane
	// Undoable says that there may be something to undo. Change is nil unless a revision is on its way.
	Undoable bool
	Change   *change
}

// lane is a wave with its progress bar.
type lane struct {
	steer.Wave
	Windows string
	Parts   []part
}

// part is a group of a wave. Start is the number of clusters to its left in the bar, which fills from the left.
type part struct {
	Progress steer.Progress
	Start    int
	Size     int
	Named    []steer.Cluster
	More     int
}

// change is a diff, or why there is none yet.
type change struct {
	// Cluster is the one that a rollout's diff is of.
	Cluster string
	Report  *diff.Report
	Entries []diff.Entry
	Err     error
}

func (s *Server) setsPage(*http.Request, *state) page {
	return page{template: "sets", Title: "Sets", Section: "Sets"}
}

func (s *Server) setPage(r *http.Request, now *state) page {
	key := r.PathValue("namespace") + "/" + r.PathValue("name")
	set := now.set(key)
	if set == nil {
		return notFound("AddonSet", key)
	}
	b, policy := setBody{AddonSet: set, Report: now.rollouts(set)}, rollout.PolicyOf(set.Spec.Rollout, nil)
	waveOf := now.waves(set)
	for _, addon := range seq.Filter(b.Report.Addons, func(a steer.Addon) bool { return !a.Idle() }) {
		c := rolloutCard{Addon: addon, Set: key, Unsettled: steer.Unsettled(addon.EntryStatus), Lanes: seq.Map(addon.Waves(policy, waveOf), laneOf)}
		if s.live != nil {
			c.Undoable, c.Change = addon.Unseen() > 0 || len(addon.GoingBack()) > 0, s.live.change(set, addon)
		}
		b.Rollouts = append(b.Rollouts, c)
	}
	b.Rollouts = firstThose(b.Rollouts, func(c rolloutCard) bool { return c.Unsettled })
	if s.live != nil {
		b.Done, _ = s.live.answers.Get(r.URL.Query().Get("done"))
	}
	return page{template: "set", Title: key, Section: "Sets", Body: b}
}

// waves returns the position of each cluster's wave in a set.
func (s *state) waves(set *v1alpha1.AddonSet) func(cluster string) int {
	policy, known := rollout.PolicyOf(set.Spec.Rollout, nil), make(map[string]int, len(s.Clusters))
	for i := range s.Clusters {
		known[s.Clusters[i].Key()] = policy.WaveOf(s.Clusters[i].Labels)
	}
	return func(cluster string) int { return known[cluster] }
}

func laneOf(wave steer.Wave) lane {
	l, start := lane{Wave: wave}, wave.Size
	if len(wave.Policy.Windows) > 0 {
		l.Windows = rollout.DescribeWindows(wave.Policy.Windows)
	}
	// Queued clusters are the bar's empty end.
	for _, group := range wave.Groups {
		if group.Progress == steer.Queued {
			start -= len(group.Members)
		}
	}
	for _, group := range wave.Groups {
		p := part{Progress: group.Progress, Size: len(group.Members), Named: group.Members[:min(len(group.Members), mostChips)], More: max(len(group.Members)-mostChips, 0)}
		if group.Progress != steer.Queued {
			start -= p.Size
			p.Start = start
		}
		l.Parts = append(l.Parts, p)
	}
	return l
}
