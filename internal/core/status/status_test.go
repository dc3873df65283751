package status_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/status"
)

// readyFleet has one set, and clusters on which all of its add-ons are ready.
func readyFleet(clusters int, addons ...string) *status.Snapshot {
	set := v1alpha1.AddonSet{ObjectMeta: metav1.ObjectMeta{Namespace: "prod", Name: "base"}}
	set.Spec.Clusters.Selector = &metav1.LabelSelector{}
	record := v1alpha1.ClusterAddons{Status: v1alpha1.ClusterAddonsStatus{Sets: []string{"prod/base"}}}
	for _, condition := range []string{v1alpha1.ConditionReady, v1alpha1.ConditionRegistered, v1alpha1.ConditionWorkloadReachable, v1alpha1.ConditionAgentConnected} {
		record.Status.Conditions = append(record.Status.Conditions, metav1.Condition{Type: condition, Status: metav1.ConditionTrue})
	}
	for _, name := range addons {
		set.Spec.Addons = append(set.Spec.Addons, v1alpha1.Entry{Name: name})
		set.Status.Addons = append(set.Status.Addons, v1alpha1.EntryStatus{Name: name, Revision: "v1-a"})
		record.Spec.Addons = append(record.Spec.Addons, v1alpha1.Assignment{Name: name, Set: "prod/base", Installed: true, Target: v1alpha1.Target{Revision: "v1-a", Version: "v1.0.0"}})
		record.Status.Addons = append(record.Status.Addons, v1alpha1.AddonStatus{Name: name, Set: "prod/base", Version: "v1.0.0", State: v1alpha1.StateReady})
	}
	s := &status.Snapshot{Sets: []v1alpha1.AddonSet{set}, Now: time.Date(2026, 1, 1, 3, 0, 0, 0, time.UTC)}
	for i := range clusters {
		record.ObjectMeta = metav1.ObjectMeta{Namespace: "prod", Name: fmt.Sprintf("c-%04d", i)}
		s.Clusters, s.Records = append(s.Clusters, &clusterv1.Cluster{ObjectMeta: record.ObjectMeta}), append(s.Records, *record.DeepCopy())
	}
	return s
}

func lease(s *status.Snapshot, name string, age time.Duration) {
	s.Leases = append(s.Leases, coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: coordinationv1.LeaseSpec{RenewTime: new(metav1.NewMicroTime(s.Now.Add(-age)))},
	})
}

func override(s *status.Snapshot, cluster string) {
	s.Sets[0].Status.Addons[0].Revision = "v1-a-b"
	s.Sets[0].Spec.Addons[0].Overrides = []v1alpha1.Override{{ClusterNames: []string{cluster}, Values: &runtime.RawExtension{Raw: []byte(`{"b": 1, "a": 2}`)}}}
}

func TestReadyIsNeverStale(t *testing.T) {
	const stale = status.ReasonStale
	for name, test := range map[string]struct {
		change func(*status.Snapshot)
		// reason is empty for a cluster that is ready.
		reason string
	}{
		"nothing changed":     {func(*status.Snapshot) {}, ""},
		"set not observed":    {func(s *status.Snapshot) { s.Sets[0].Generation++ }, stale},
		"record not observed": {func(s *status.Snapshot) { s.Records[0].Generation++ }, stale},
		"no record":           {func(s *status.Snapshot) { s.Records = nil }, stale},
		"new revision":        {func(s *status.Snapshot) { s.Sets[0].Status.Addons[0].Revision = "v1-b" }, stale},
		"entry now fails":     {func(s *status.Snapshot) { s.Sets[0].Status.Addons[0].Error = "no source" }, stale},
		"new entry": {func(s *status.Snapshot) {
			s.Sets[0].Spec.Addons = append(s.Sets[0].Spec.Addons, v1alpha1.Entry{Name: "new"})
		}, stale},
		"entry removed":          {func(s *status.Snapshot) { s.Sets[0].Spec.Addons = nil }, stale},
		"set deleted":            {func(s *status.Snapshot) { s.Sets = nil }, stale},
		"set paused":             {func(s *status.Snapshot) { s.Sets[0].Spec.Paused = true }, stale},
		"pin removed":            {func(s *status.Snapshot) { s.Records[0].Spec.Addons[0].Pinned = true }, stale},
		"override for it":        {func(s *status.Snapshot) { override(s, "c-0000") }, stale},
		"override for another":   {func(s *status.Snapshot) { override(s, "other") }, ""},
		"set may not be read":    {func(s *status.Snapshot) { s.Sets, s.Hidden = nil, []string{"prod"} }, ""},
		"cluster paused":         {func(s *status.Snapshot) { s.Clusters[0].Spec.Paused = new(true) }, v1alpha1.ReasonPaused},
		"lease ran out":          {func(s *status.Snapshot) { lease(s, "fitout", time.Hour) }, status.ReasonNoManager},
		"another manager runs":   {func(s *status.Snapshot) { lease(s, "fitout", time.Hour); lease(s, "fitout-0123456789", 0) }, ""},
		"a node's lease ran out": {func(s *status.Snapshot) { lease(s, "fitout-node", time.Hour) }, ""},
		"no set":                 {func(s *status.Snapshot) { s.Sets, s.Records = nil, nil }, v1alpha1.ReasonNotSelected},
		"override taken up": {func(s *status.Snapshot) {
			override(s, "c-0000")
			s.Records[0].Spec.Addons[0].Overrides = []string{`{"a":2,"b":1}`}
		}, ""},
		"Once stays": {func(s *status.Snapshot) {
			s.Sets[0].Spec.Addons[0].SyncPolicy, s.Records[0].Spec.Addons[0].SyncPolicy, s.Sets[0].Status.Addons[0].Revision = v1alpha1.SyncOnce, v1alpha1.SyncOnce, "v1-b"
		}, ""},
		"record of an earlier Cluster": {func(s *status.Snapshot) {
			s.Records[0].OwnerReferences = []metav1.OwnerReference{{UID: "earlier", Controller: new(true)}}
		}, stale},
	} {
		t.Run(name, func(t *testing.T) {
			s := readyFleet(1, "dns")
			test.change(s)
			report, reason := status.Of(*s), ""
			if blocker := report.Clusters[0].Blocker; blocker != nil {
				reason = blocker.Reason
			}
			if reason != test.reason || report.Ready != (test.reason == "") || !report.Ready && !strings.HasPrefix(report.Clusters[0].Summary, "0/") {
				t.Errorf("want the reason %q, got\n%s", test.reason, status.View{}.Tree(report.Clusters[0]))
			}
		})
	}
}

func say(s *status.Snapshot, cluster, addon int, state v1alpha1.State, reason, message string) {
	a := &s.Records[cluster].Status.Addons[addon]
	a.State, a.Reason, a.Message = state, reason, message
}

func TestTheTreeEndsInTheRootCause(t *testing.T) {
	queued := func(s *status.Snapshot, phase v1alpha1.RolloutPhase, failure *v1alpha1.RolloutFailure) {
		say(s, 0, 0, v1alpha1.StateWaiting, v1alpha1.ReasonQueued, "a change waits")
		entry := &s.Sets[0].Status.Addons[0]
		entry.Phase, entry.Failure, entry.Message = phase, failure, "wave canary: changing prod/dev"
	}
	for want, change := range map[string]func(*status.Snapshot){
		"Blocker: csi: no pods\nHolds:   ccm, cni\n": func(s *status.Snapshot) {
			say(s, 0, 0, v1alpha1.StateWaiting, v1alpha1.ReasonWaitingForDependency, "waits for cni to be ready")
			say(s, 0, 1, v1alpha1.StateWaiting, v1alpha1.ReasonWaitingForDependency, "waits for csi to be ready")
			s.Records[0].Status.Addons[0].WaitsFor, s.Records[0].Status.Addons[1].WaitsFor = []string{"cni"}, []string{"csi"}
			say(s, 0, 2, v1alpha1.StateWaiting, v1alpha1.ReasonUnhealthy, "no pods")
		},
		"Blocker: csi: it is there\nNext:    set adopt: true\n": func(s *status.Snapshot) {
			say(s, 0, 0, v1alpha1.StateWaiting, v1alpha1.ReasonWaitingForAgent, "no agent")
			s.Records[0].Status.Conditions[3] = metav1.Condition{Type: v1alpha1.ConditionAgentConnected, Reason: v1alpha1.ReasonWaitingForAgent}
			say(s, 0, 2, v1alpha1.StateBlocked, v1alpha1.ReasonAdoptionBlocked, "it is there; set adopt: true")
			s.Records[0].Status.Addons[2].Next = "set adopt: true"
		},
		"Blocker: no route\n": func(s *status.Snapshot) {
			say(s, 0, 0, v1alpha1.StateUnknown, v1alpha1.ReasonAgentSilent, "silent")
			s.Records[0].Status.Conditions[2] = metav1.Condition{Type: v1alpha1.ConditionWorkloadReachable, Reason: v1alpha1.ReasonUnreachable, Message: "no route"}
			s.Records[0].Status.Conditions[3] = metav1.Condition{Type: v1alpha1.ConditionAgentConnected, Reason: v1alpha1.ReasonAgentSilent}
		},
		"Blocker: ccm: silent since 2026-01-01T02:18:00Z (42m ago)\n": func(s *status.Snapshot) {
			say(s, 0, 0, v1alpha1.StateUnknown, v1alpha1.ReasonAgentSilent, "silent since 2026-01-01T02:18:00Z")
		},
		"is halted, because it failed on prod/dev: no pods\n": func(s *status.Snapshot) {
			queued(s, v1alpha1.RolloutHalted, &v1alpha1.RolloutFailure{Cluster: "prod/dev", Cause: "no pods"})
		},
		"was rolled back after it failed on prod/dev": func(s *status.Snapshot) {
			queued(s, v1alpha1.RolloutRolledBack, &v1alpha1.RolloutFailure{Cluster: "prod/dev"})
		},
		"fitout rollout resume prod/base --addon ccm\n": func(s *status.Snapshot) { queued(s, v1alpha1.RolloutPaused, nil) },
		"in wave rest\nNext:    wait for its turn (now: wave canary: changing prod/dev)": func(s *status.Snapshot) {
			queued(s, v1alpha1.RolloutProgressing, nil)
		},
	} {
		s := readyFleet(1, "ccm", "cni", "csi")
		change(s)
		if tree := (status.View{Now: s.Now}).Tree(status.Of(*s).Clusters[0]); !strings.Contains(tree, want) {
			t.Errorf("want %q in\n%s", want, tree)
		}
	}
}

func TestATableOfAThousandClustersFitsAScreen(t *testing.T) {
	for _, addons := range [][]string{{"ccm", "cni", "csi"}, strings.Fields("a b c d e f g h i j k l m n o p q r s t")} {
		s := readyFleet(1000, addons...)
		say(s, 900, 1, v1alpha1.StateFailed, v1alpha1.ReasonApplyFailed, "refused")
		for i := range 200 {
			say(s, i, 2, v1alpha1.StateWaiting, v1alpha1.ReasonUnhealthy, "no pods")
		}
		report := status.Of(*s)
		table := status.View{Width: 120}.Table(report)
		t.Log("\n" + table)
		lines := strings.Split(table, "\n")
		if len(lines) > 40 || !strings.HasPrefix(lines[1], "prod/c-0900 ") || !strings.HasPrefix(lines[2], "prod/c-0000 and 199 more ") ||
			!strings.Contains(table, "1 failed, 200 waiting, 799 ready") || report.Ready {
			t.Error("want the failed cluster, then the waiting ones as one row, and the counts")
		}
		for _, line := range lines {
			if len(line) > 120 {
				t.Errorf("too wide: %s", line)
			}
		}
		if wide := (status.View{Wide: true}).Table(report); strings.Count(wide, "\nprod/") != 1000 {
			t.Error("the wide table lacks clusters")
		}
	}
}
