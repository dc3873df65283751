package steer

import (
	"slices"
	"time"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/plan"
	"github.com/fitout-dev/fitout/internal/core/revision"
	"github.com/fitout-dev/fitout/internal/core/rollout"
	"github.com/fitout-dev/fitout/internal/core/seq"
	"github.com/fitout-dev/fitout/internal/core/status"
)

// Progress is how far a cluster has come with a change.
type Progress string

// The stages of progress.
const (
	Failed     Progress = "Failed"
	Changing   Progress = "Changing"
	RolledBack Progress = "RolledBack"
	Queued     Progress = "Queued"
	Done       Progress = "Done"
)

// Wave is the clusters of one wave, in the order of their progress: failures first.
type Wave struct {
	Name   string
	Policy rollout.Policy
	Groups []Group
	Size   int
	// Waiting is set if the rollout has come to this wave, and needs an approval or a window.
	Waiting *v1alpha1.RolloutWait
}

// Group is the clusters of a wave that have come equally far.
type Group struct {
	Progress Progress
	Members  []Cluster
}

// Waves leaves out the last wave if no cluster is left for it. waveOf is a cluster's position among the policy's waves.
func (a Addon) Waves(policy rollout.Policy, waveOf func(cluster string) int) []Wave {
	members := make([]map[Progress][]Cluster, len(policy.Waves)+1)
	for i := range members {
		members[i] = map[Progress][]Cluster{}
	}
	for _, c := range a.Members {
		wave, progress := members[waveOf(c.Cluster)], a.progress(c)
		wave[progress] = append(wave[progress], c)
	}
	var waves []Wave
	for i := range members {
		wave := Wave{Name: policy.WaveName(i), Policy: policy.For(i)}
		for _, progress := range []Progress{Failed, Changing, RolledBack, Queued, Done} {
			if group := members[i][progress]; len(group) > 0 {
				wave.Groups, wave.Size = append(wave.Groups, Group{progress, group}), wave.Size+len(group)
			}
		}
		if a.Waiting != nil && a.Waiting.Wave == wave.Name {
			wave.Waiting = a.Waiting
		}
		if i < len(policy.Waves) || wave.Size > 0 || wave.Waiting != nil {
			waves = append(waves, wave)
		}
	}
	return waves
}

func (a Addon) progress(c Cluster) Progress {
	switch {
	case c.Step == string(v1alpha1.TrialFailed) || c.Step == stepError || c.stuck():
		return Failed
	case c.Step == string(v1alpha1.TrialRolledBack):
		return RolledBack
	case c.Step == StepQueued:
		return Queued
	// A paused cluster queues nothing, and one with syncPolicy Once never will.
	case c.Step == StepUpToDate && a.Revision != "" && revision.Base(c.Revision) != revision.Base(a.Revision) && a.assignments[c.Cluster].SyncPolicy != v1alpha1.SyncOnce:
		return Queued
	case slices.Contains([]string{StepUpToDate, stepPlanned, string(v1alpha1.TrialPassed), string(v1alpha1.TrialInconclusive)}, c.Step):
		return Done
	}
	return Changing
}

// Behind lists the clusters that a change has yet to reach, or that went back from it. Approving, pausing and resuming are about those.
func (a Addon) Behind() (clusters []string) {
	for _, c := range a.Members {
		if progress := a.progress(c); progress == Queued || progress == RolledBack {
			clusters = append(clusters, c.Cluster)
		}
	}
	return clusters
}

// GoingBack lists the clusters that Undo would take back.
func (a Addon) GoingBack() []string {
	if a.Phase == v1alpha1.RolloutRolledBack {
		return nil
	}
	return rollout.UndoReaches(a.assignments, a.EntryStatus, time.Now())
}

// Unseen counts the clusters that the set's status has and the reader may not see.
func (a Addon) Unseen() int { return max(int(a.Clusters)-len(a.Members), 0) }

// Example names a cluster that shows what the present change does, or none if there is no change.
func (a Addon) Example() string {
	changing := seq.Filter(a.Members, func(c Cluster) bool { return c.Step != StepUpToDate && c.Step != stepInstalling })
	switch {
	case len(changing) == 0 || a.LastGoodRevision == "" || a.Revision == "" || a.LastGoodRevision == a.Revision:
		return ""
	case a.Failure != nil && a.assignments[a.Failure.Cluster] != nil:
		return a.Failure.Cluster
	}
	return changing[0].Cluster
}

const stepPlanned = string(status.Planned)

// PlannedReport is a set's Report if all that is known is the plan of files.
func PlannedReport(set plan.Set, planned status.Report) Report {
	report := Report{Set: set.Key(), Observed: true}
	if err := rollout.PolicyOf(set.Spec.Rollout, nil).WindowMistake(); err != nil {
		report.Error = err.Error()
	}
	for _, member := range set.Members() {
		addon := Addon{EntryStatus: v1alpha1.EntryStatus{Name: member.Name, Alias: member.Alias}}
		if resolved := set.Entries[member.Name]; resolved.Problem != nil {
			addon.Error = resolved.Problem.Message
		} else {
			addon.Revision, addon.Warnings = resolved.Revision.Name, resolved.Warnings
		}
		for _, c := range planned.Clusters {
			switch given := c.Addon(member.Name); {
			case given == nil || given.Set != set.Key() || given.State == v1alpha1.StateSkipped:
			case given.State == status.Planned:
				addon.Members = append(addon.Members, Cluster{Cluster: c.Key(), Step: stepPlanned})
			default:
				addon.Members = append(addon.Members, Cluster{Cluster: c.Key(), Step: stepError, Message: given.Message})
			}
		}
		report.Addons = append(report.Addons, addon)
	}
	return report
}

// Unsettled reports whether an entry has a mistake, or a change that is under way or has stopped.
func Unsettled(entry v1alpha1.EntryStatus) bool {
	return entry.Error != "" || entry.Phase != "" && rollout.Open(entry.Phase)
}
