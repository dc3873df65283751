package steer_test

import (
	"context"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/revision"
	"github.com/fitout-dev/fitout/internal/core/rollout"
	"github.com/fitout-dev/fitout/internal/kube/steer"
)

var key = types.NamespacedName{Namespace: "sets", Name: "base"}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newSet has a cluster that has come from v1-old to v1-new with each add-on.
func newSet(t *testing.T, entries ...v1alpha1.EntryStatus) client.Client {
	set := &v1alpha1.AddonSet{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}}
	record := &v1alpha1.ClusterAddons{ObjectMeta: metav1.ObjectMeta{Namespace: "prod", Name: "eu-1"}}
	for _, entry := range entries {
		entry.Revision, entry.LastGoodRevision = "v1-new", "v1-new"
		set.Spec.Addons, set.Status.Addons = append(set.Spec.Addons, v1alpha1.Entry{Name: entry.Name}), append(set.Status.Addons, entry)
		a := v1alpha1.Assignment{Name: entry.Name, Set: key.String(), Target: v1alpha1.Target{Revision: "v1-new"}, Previous: &v1alpha1.Target{Revision: "v1-old"}}
		if entry.Phase == v1alpha1.RolloutProgressing {
			a.Trial = &v1alpha1.Trial{Revision: "v1-new"}
		}
		record.Spec.Addons = append(record.Spec.Addons, a)
		record.Status.Addons = append(record.Status.Addons, v1alpha1.AddonStatus{Name: a.Name, Target: revision.TargetID(a.Target), Health: v1alpha1.StateReady})
	}
	scheme := runtime.NewScheme()
	must(t, v1alpha1.AddToScheme(scheme))
	return fake.NewClientBuilder().WithScheme(scheme).WithObjects(set, record).Build()
}

func TestAnnotations(t *testing.T) {
	failure := &v1alpha1.RolloutFailure{Cluster: "prod/eu-1", At: metav1.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)}
	c := newSet(t, v1alpha1.EntryStatus{Name: "calico", Failure: failure, OfferedBuiltin: "calico@2"}, v1alpha1.EntryStatus{Name: "olm", Failure: failure, OfferedBuiltin: "olm@2"})
	const hold, resume, accept = v1alpha1.HoldAnnotation, v1alpha1.ResumeAnnotation, v1alpha1.AcceptAnnotation
	for i, step := range []struct {
		act                     func(steer.Set, context.Context) ([]string, error)
		addon, annotation, want string
	}{
		{steer.Set.Pause, "olm", hold, "olm"},
		{steer.Set.Pause, "olm", hold, "olm"},
		{steer.Set.Pause, "", hold, "true"},
		{steer.Set.Resume, "olm", hold, "calico"},
		{steer.Set.Resume, "olm", resume, "olm=2026-01-02T03:04:05Z"},
		{steer.Set.Resume, "", resume, "olm=2026-01-02T03:04:05Z,calico=2026-01-02T03:04:05Z"},
		{steer.Set.Resume, "", hold, ""},
		{steer.Set.Accept, "olm", accept, "olm@2"},
		{steer.Set.Accept, "", accept, "calico@2,olm@2"},
	} {
		_, err := step.act(steer.Set{Client: c, Key: key, Addon: step.addon}, t.Context())
		must(t, err)
		var set v1alpha1.AddonSet
		must(t, c.Get(t.Context(), key, &set))
		if got, present := set.Annotations[step.annotation]; got != step.want || present != (got != "") {
			t.Fatalf("step %d: %s is %q, want %q", i, step.annotation, got, step.want)
		}
	}
}

func TestUndo(t *testing.T) {
	for name, test := range map[string]struct {
		olm                  v1alpha1.RolloutPhase
		addon, marked, fails string
	}{
		"two finished rollouts need a choice":    {olm: v1alpha1.RolloutComplete, fails: "(calico, olm); choose with --addon"},
		"also if a late cluster waits":           {olm: v1alpha1.RolloutWaiting, fails: "(calico, olm); choose with --addon"},
		"the one that is chosen":                 {olm: v1alpha1.RolloutProgressing, addon: "calico", marked: "calico"},
		"the one under way":                      {olm: v1alpha1.RolloutProgressing, marked: "olm"},
		"a second undo leaves the others alone":  {olm: v1alpha1.RolloutRolledBack},
		"a first install is not in the way":      {olm: v1alpha1.RolloutInstalling, marked: "calico"},
		"a change that has reached no cluster":   {olm: v1alpha1.RolloutPaused, fails: "nothing to undo"},
		"a mistyped add-on is not taken for all": {olm: v1alpha1.RolloutProgressing, addon: "calco", fails: "has no add-on calco"},
	} {
		t.Run(name, func(t *testing.T) {
			c := newSet(t, v1alpha1.EntryStatus{Name: "calico", Phase: v1alpha1.RolloutComplete}, v1alpha1.EntryStatus{Name: "olm", Phase: test.olm})
			_, err := steer.Set{Client: c, Key: key, Addon: test.addon}.Undo(t.Context())
			if (err != nil) != (test.fails != "") || err != nil && !strings.Contains(err.Error(), test.fails) {
				t.Fatalf("got %v, want %q", err, test.fails)
			}
			var set v1alpha1.AddonSet
			must(t, c.Get(t.Context(), key, &set))
			for _, name := range []string{"calico", "olm"} {
				if request := rollout.UndoRequested(set.Annotations, name); (request != nil) != (name == test.marked) || request != nil && request.Revision != "v1-new" {
					t.Errorf("the request for %s is %+v", name, request)
				}
			}
		})
	}
}

func TestStatus(t *testing.T) {
	c := newSet(t, v1alpha1.EntryStatus{Name: "calico", Phase: v1alpha1.RolloutComplete}, v1alpha1.EntryStatus{Name: "olm", Phase: v1alpha1.RolloutProgressing})
	for addon, step := range map[string]string{"calico": steer.StepUpToDate, "olm": "Changing"} {
		report, err := steer.Set{Client: c, Key: key, Addon: addon}.Status(t.Context())
		must(t, err)
		want := steer.Cluster{Cluster: "prod/eu-1", Revision: "v1-new", Step: step, Health: v1alpha1.StateReady}
		if report.Addons[0].Members[0] != want || report.Complete() != (addon == "calico") {
			t.Errorf("%s: %+v", addon, report)
		}
	}
	if _, err := (steer.Set{Client: c, Key: types.NamespacedName{Namespace: "sets", Name: "other"}}).Status(t.Context()); err == nil || !strings.Contains(err.Error(), "no AddonSet sets/other") {
		t.Errorf("a set that is not there: %v", err)
	}
}

func TestStatusOfAFirstInstall(t *testing.T) {
	for name, test := range map[string]struct {
		lastGood string
		// status is that of a second, new cluster.
		status   v1alpha1.AddonStatus
		step     string
		complete bool
	}{
		"under way":            {"v1-new", v1alpha1.AddonStatus{Health: v1alpha1.StateWaiting}, "Installing", true},
		"failed":               {"v1-new", v1alpha1.AddonStatus{Health: v1alpha1.StateFailed}, "Installing", false},
		"blocked":              {"v1-new", v1alpha1.AddonStatus{Health: v1alpha1.StateBlocked}, "Installing", false},
		"it cannot be planned": {"v1-new", v1alpha1.AddonStatus{State: v1alpha1.StateFailed, Held: true}, "Installing", false},
		"it waits for a fact":  {"v1-new", v1alpha1.AddonStatus{State: v1alpha1.StateWaiting, Held: true}, "Installing", true},
		"nobody needs it":      {"", v1alpha1.AddonStatus{State: v1alpha1.StateSkipped}, "", true},
	} {
		t.Run(name, func(t *testing.T) {
			c, set := newSet(t, v1alpha1.EntryStatus{Name: "olm", Phase: v1alpha1.RolloutComplete}), &v1alpha1.AddonSet{}
			must(t, c.Get(t.Context(), key, set))
			set.Status.Addons[0].LastGoodRevision = test.lastGood
			must(t, c.Update(t.Context(), set))
			record := &v1alpha1.ClusterAddons{ObjectMeta: metav1.ObjectMeta{Namespace: "prod", Name: "new"}}
			test.status.Name, test.status.Set = "olm", key.String()
			if test.status.Health != "" {
				record.Spec.Addons = []v1alpha1.Assignment{{Name: "olm", Set: key.String()}}
				test.status.Target = revision.TargetID(v1alpha1.Target{})
			}
			record.Status.Sets, record.Status.Addons = []string{key.String()}, []v1alpha1.AddonStatus{test.status}
			must(t, c.Create(t.Context(), record))
			report, err := steer.Set{Client: c, Key: key}.Status(t.Context())
			must(t, err)
			if members := append(report.Addons[0].Members, steer.Cluster{}); members[1].Step != test.step || report.Complete() != test.complete {
				t.Errorf("complete is %t: %+v", report.Complete(), report)
			}
		})
	}
}
