package steer

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/revision"
	"github.com/fitout-dev/fitout/internal/core/rollout"
)

// Report is where a set's rollouts stand.
type Report struct {
	Set string `json:"set"`
	// Observed is false until a manager has seen the set's last edit.
	Observed bool `json:"observed"`
	// Error is a mistake in the set's windows.
	Error  string  `json:"error,omitempty"`
	Addons []Addon `json:"addons"`
}

// Addon is one add-on's rollout.
type Addon struct {
	v1alpha1.EntryStatus
	// Held says that "fitout rollout pause" is in force, whether or not a change waits.
	Held bool `json:"held"`
	// Members are its clusters, by name.
	Members []Cluster `json:"members"`

	assignments map[string]*v1alpha1.Assignment
}

// Cluster is one cluster's part in a rollout.
type Cluster struct {
	Cluster  string `json:"cluster"`
	Revision string `json:"revision"`
	// Step is UpToDate, Installing, Queued, Changing, Uninstalling, the result of its trial, or Error if the change cannot be planned for it.
	Step    string         `json:"step"`
	Health  v1alpha1.State `json:"health"`
	Message string         `json:"message,omitempty"`
}

// The steps of a cluster that the rollout is not acting on.
const (
	StepUpToDate   = "UpToDate"
	StepQueued     = "Queued"
	stepError      = "Error"
	stepInstalling = "Installing"
)

// Complete reports whether every rollout is over, with new clusters getting its revision, and no first install fails.
// Clusters may still have to catch up.
func (r Report) Complete() bool {
	return r.Observed && r.Error == "" && !slices.ContainsFunc(r.Addons, func(a Addon) bool {
		return a.Phase != v1alpha1.RolloutComplete || a.Error != "" || cmp.Or(a.LastGoodRevision, a.Revision) != a.Revision ||
			slices.ContainsFunc(a.Members, Cluster.stuck)
	})
}

// Idle reports whether it is a built-in that an alias could stand for, with no cluster on its cloud.
func (a Addon) Idle() bool { return a.Alias != "" && a.Error == "" && len(a.Members) == 0 }

func (c Cluster) stuck() bool {
	return c.Step == stepInstalling && (c.Health == v1alpha1.StateFailed || c.Health == v1alpha1.StateBlocked)
}

// Status reads the set and its clusters.
func (s Set) Status(ctx context.Context) (Report, error) {
	set, entries, err := s.read(ctx)
	if err != nil {
		return Report{}, err
	}
	records, err := s.records(ctx)
	if err != nil {
		return Report{}, err
	}
	return s.report(set, entries, records), nil
}

// ReportOf is Status for objects that are at hand. records are by cluster, and may hold those of other sets.
func ReportOf(set *v1alpha1.AddonSet, records map[string]*v1alpha1.ClusterAddons) Report {
	return Set{Key: client.ObjectKeyFromObject(set)}.report(set, entriesOf(set), records)
}

func (s Set) report(set *v1alpha1.AddonSet, entries []v1alpha1.EntryStatus, records map[string]*v1alpha1.ClusterAddons) Report {
	clusters := slices.Sorted(maps.Keys(records))
	report := Report{Set: s.Key.String(), Observed: set.Status.ObservedGeneration == set.Generation, Addons: []Addon{}}
	if err := rollout.PolicyOf(set.Spec.Rollout, nil).WindowMistake(); err != nil {
		report.Error = err.Error()
	}
	for _, entry := range entries {
		addon := Addon{EntryStatus: entry, Held: rollout.Held(set.Annotations, entry.Name, entry.Alias), Members: []Cluster{}}
		assignments := s.assignments(records, entry.Name)
		addon.assignments = assignments
		for _, name := range clusters {
			if status := records[name].Status.Addon(entry.Name); assignments[name] != nil {
				addon.Members = append(addon.Members, describe(name, assignments[name], status))
			} else if status != nil && status.Held && status.Set == report.Set { // a first install that cannot be planned has no assignment
				addon.Members = append(addon.Members, Cluster{Cluster: name, Step: stepInstalling, Health: status.State, Message: status.Message})
			}
		}
		report.Addons = append(report.Addons, addon)
	}
	return report
}

func describe(name string, a *v1alpha1.Assignment, status *v1alpha1.AddonStatus) Cluster {
	if status == nil || status.Target != revision.TargetID(a.Target) {
		status = &v1alpha1.AddonStatus{Health: v1alpha1.StateWaiting, Message: "about to be delivered"}
	}
	c := Cluster{Cluster: name, Revision: a.Revision, Step: StepUpToDate, Health: status.Health, Message: status.Message}
	switch {
	case a.Removal != "":
		c.Step = string(a.Removal)
	case a.Trial != nil:
		c.Step, c.Message = cmp.Or(string(a.Trial.Result), "Changing"), cmp.Or(a.Trial.Cause, c.Message)
	case status.Queued != nil:
		c.Step = StepQueued
	case status.Held && a.Installed:
		c.Step = stepError
	case status.Held:
		c.Step, c.Health = stepInstalling, status.State
	case !a.Installed && c.Health != v1alpha1.StateReady:
		c.Step = stepInstalling
	}
	return c
}
