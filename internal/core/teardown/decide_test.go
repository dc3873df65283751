package teardown

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	runtimev1 "sigs.k8s.io/cluster-api/api/runtime/v1beta2"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/cluster"
	"github.com/fitout-dev/fitout/internal/core/seq"
)

var now = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

const armed = `{"set":"prod/all","timeout":"10m0s"}`

func set(namespace, name string, timeout time.Duration) *v1alpha1.AddonSet {
	s := &v1alpha1.AddonSet{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
	s.Spec.Clusters.Classes = []v1alpha1.ClassReference{{Namespace: "classes", Name: "aws"}}
	s.Spec.OnClusterDeletion = &v1alpha1.ClusterDeletion{LoadBalancers: v1alpha1.LoadBalancersDelete}
	if timeout > 0 {
		s.Spec.OnClusterDeletion.Timeout = &metav1.Duration{Duration: timeout}
	}
	return s
}

// running is a cluster at rest, with its two workers held.
func running() Snapshot {
	c := &clusterv1.Cluster{ObjectMeta: metav1.ObjectMeta{Namespace: "prod", Name: "eu-1", Finalizers: []string{clusterv1.ClusterFinalizer}}}
	c.Spec.Topology.ClassRef = clusterv1.ClusterClassRef{Namespace: "classes", Name: "aws"}
	c.Spec.ControlPlaneRef.Name, c.Status.Initialization.ControlPlaneInitialized = "eu-1", new(true)
	return Snapshot{
		Now: now, Cluster: c, Sets: []*v1alpha1.AddonSet{set("prod", "all", 0)},
		Record:   &v1alpha1.ClusterAddons{ObjectMeta: metav1.ObjectMeta{OwnerReferences: []metav1.OwnerReference{{Controller: new(true)}}}},
		Machines: []Machine{{Name: "cp", ControlPlane: true}, {Name: "a", Marked: true, Hold: armed}, {Name: "b", Marked: true, Hold: armed}},
	}
}

type edit = func(*Snapshot)

func unheld(s *Snapshot) { s.Machines[1], s.Machines[2] = Machine{Name: "a"}, Machine{Name: "b"} }
func noSets(s *Snapshot) { s.Sets = nil }
func paused(s *Snapshot) { s.Cluster.Spec.Paused = new(true) }
func gone(s *Snapshot)   { s.Workload.Services = nil }
func repairing(s *Snapshot) {
	s.Workload.Repairing = true
}
func unreachable(s *Snapshot) { s.Workload = &Workload{Problem: "no answer"} }

func deleting(reason string) []metav1.Condition {
	return []metav1.Condition{{Type: clusterv1.ClusterDeletingCondition, Status: metav1.ConditionTrue, Reason: reason}}
}

func deleted(ago time.Duration) edit {
	return func(s *Snapshot) {
		s.Cluster.DeletionTimestamp = &metav1.Time{Time: now.Add(-ago)}
		s.Cluster.Status.Conditions = deleting(clusterv1.ClusterDeletingWaitingForWorkersDeletionReason)
		s.Workload = &Workload{Services: []Service{{Namespace: "web", Name: "shop"}, {Namespace: "web", Name: "going", Deleting: true}}}
		for i := range s.Machines {
			s.Machines[i].Deleting = !s.Machines[i].ControlPlane
		}
	}
}

// begun is a deletion that another manager took up.
func begun(ago time.Duration) edit {
	return func(s *Snapshot) {
		deleted(ago)(s)
		value := Hold{Set: "prod/all", Timeout: metav1.Duration{Duration: defaultTimeout}, Since: now.Add(-ago)}.String()
		s.Machines[1].Hold, s.Machines[2].Hold = value, value
	}
}

// untouched is a deletion in which no Machine is going yet. Cluster API gives that reason, or for "" has not looked.
func untouched(ago time.Duration, reason string) edit {
	return func(s *Snapshot) {
		deleted(ago)(s)
		s.Machines[1].Deleting, s.Machines[2].Deleting = false, false
		if s.Cluster.Status.Conditions = deleting(reason); reason == "" {
			s.Cluster.Status.Conditions[0].Status = metav1.ConditionFalse
		}
	}
}

// later runs a pass, and lets time go by. The Machines do not show its writes yet.
func later(d time.Duration) edit {
	return func(s *Snapshot) { s.Memory, s.Now = Decide(*s).Memory, s.Now.Add(d) }
}

// brief is a Decision in one line.
func brief(d Decision) string {
	var parts []string
	add := func(verb string, names []string) {
		if len(names) > 0 {
			parts = append(parts, verb+" "+strings.Join(names, " "))
		}
	}
	if d.NeedsWorkload {
		parts = append(parts, "look")
	}
	if d.StopRepair {
		parts = append(parts, "stop repair")
	}
	add("delete", seq.Map(d.Delete, Service.String))
	add("hold", d.Hold)
	add("release", d.Release)
	if d.Condition != nil {
		parts = append(parts, d.Condition.Reason)
	}
	if d.RecheckIn > 0 {
		parts = append(parts, d.RecheckIn.String())
	}
	return strings.Join(parts, ", ")
}

func TestDecide(t *testing.T) {
	blocked := untouched(time.Hour, clusterv1.ClusterDeletingWaitingForBeforeDeleteHookReason)
	fromClass := func(s *Snapshot) { s.Sets[0] = set("classes", "all", 0) }
	for name, test := range map[string]struct {
		edits []edit
		// says is part of the message or of the hook's value.
		want, says string
	}{
		"nobody asks":          {edits: []edit{unheld, noSets}},
		"nobody asks, deleted": {edits: []edit{unheld, noSets, deleted(0)}},
		"Keep":                 {edits: []edit{unheld, func(s *Snapshot) { s.Sets[0].Spec.OnClusterDeletion.LoadBalancers = v1alpha1.LoadBalancersKeep }}},
		"workers are held":     {edits: []edit{unheld}, want: "hold a b, MachinesHeld", says: armed},
		"at rest":              {want: "MachinesHeld", says: "up to 10m0s"},
		"a scale-down":         {edits: []edit{func(s *Snapshot) { s.Machines[1].Deleting = true }}, want: "release a, MachinesHeld"},
		"the last workers go":  {edits: []edit{func(s *Snapshot) { s.Machines[1].Deleting, s.Machines[2].Deleting = true, true }}, want: "hold cp, release a b, MachinesHeld"},
		"a first worker comes": {
			edits: []edit{func(s *Snapshot) {
				s.Machines = []Machine{{Name: "cp", ControlPlane: true, Marked: true, Hold: armed}, {Name: "a"}}
			}},
			want: "hold a, release cp, MachinesHeld",
		},
		"no control plane object": {edits: []edit{func(s *Snapshot) { s.Cluster.Spec.ControlPlaneRef.Name = "" }}, want: "hold cp, MachinesHeld"},
		"no Machines":             {edits: []edit{func(s *Snapshot) { s.Machines = nil }}, want: "NothingToHold"},
		"a hold is refused":       {edits: []edit{unheld, func(s *Snapshot) { s.Refused = "forbidden" }}, want: "hold a b, WriteFailed", says: "forbidden"},
		"the longest timeout": {
			edits: []edit{func(s *Snapshot) {
				s.Sets = append(s.Sets, set("prod", "z", time.Hour), set("classes", "a", time.Minute))
			}},
			want: "hold a b, MachinesHeld", says: `{"set":"prod/z","timeout":"1h0m0s"}`,
		},
		"the class's set":         {edits: []edit{unheld, fromClass}, want: "hold a b, MachinesHeld"},
		"another tenant's set":    {edits: []edit{unheld, func(s *Snapshot) { s.Sets[0] = set("tenant", "all", 0) }, deleted(0)}},
		"a set barred by Secrets": {edits: []edit{unheld, fromClass, func(s *Snapshot) { s.Sets[0].Status.UsesSecrets = true }, deleted(0)}},
		"a set not yet resolved":  {edits: []edit{unheld, fromClass, func(s *Snapshot) { s.Sets[0].Generation++ }}},
		"an edit being resolved":  {edits: []edit{func(s *Snapshot) { s.Sets[0].Generation++ }}, want: "MachinesHeld"},
		"a broken selector": {edits: []edit{func(s *Snapshot) {
			s.Sets[0].Spec.Clusters.Selector = &metav1.LabelSelector{MatchLabels: map[string]string{"not a key": ""}}
		}}, want: "MachinesHeld"},
		"the setting is removed":  {edits: []edit{func(s *Snapshot) { s.Sets[0].Spec.OnClusterDeletion = nil }}, want: "release a b"},
		"the cluster leaves":      {edits: []edit{func(s *Snapshot) { s.Cluster.Spec.Topology.ClassRef.Name = "other" }}, want: "release a b"},
		"the set has just gone":   {edits: []edit{noSets, later(10 * time.Second)}, want: "MachinesHeld, 20s"},
		"the set is gone":         {edits: []edit{noSets, later(setGrace)}, want: "release a b"},
		"and stays gone":          {edits: []edit{noSets, later(setGrace), later(time.Second)}, want: "release a b"},
		"a value nobody can read": {edits: []edit{noSets, func(s *Snapshot) { s.Machines[1].Hold, s.Machines[2].Hold = "x", "" }}, want: "release a b"},
		"restored from a backup": {edits: []edit{begun(time.Hour), func(s *Snapshot) {
			s.Cluster.DeletionTimestamp, s.Machines[1].Deleting, s.Machines[2].Deleting = nil, false, false
		}}, want: "hold a b, MachinesHeld", says: armed},

		"paused":                  {edits: []edit{unheld, paused}, want: "Paused"},
		"arrived before its set":  {edits: []edit{noSets, paused, later(time.Hour)}, want: "Paused"},
		"called off while paused": {edits: []edit{paused, func(s *Snapshot) { s.Sets[0].Spec.OnClusterDeletion = nil }}, want: "release a b"},
		"paused and deleted":      {edits: []edit{paused, deleted(time.Hour)}, want: "Paused"},
		"a scale-down while the annotation pauses": {edits: []edit{func(s *Snapshot) {
			s.Cluster.Annotations, s.Machines[1].Deleting = map[string]string{clusterv1.PausedAnnotation: ""}, true
		}}, want: "release a, Paused"},
		"moved": {
			edits: []edit{paused, deleted(0), func(s *Snapshot) { s.Cluster.Annotations = map[string]string{cluster.DeleteForMoveAnnotation: ""} }},
			want:  "release a b, Skipped", says: "moved",
		},
		"being orphaned": {
			edits: []edit{deleted(0), func(s *Snapshot) { s.Cluster.Finalizers = append(s.Cluster.Finalizers, "orphan") }},
			want:  "release a b, Skipped", says: "orphaned",
		},
		"orphaned":           {edits: []edit{deleted(0), func(s *Snapshot) { s.Record.OwnerReferences = nil }}, want: "release a b, Skipped", says: "orphaned"},
		"nothing tears down": {edits: []edit{deleted(0), func(s *Snapshot) { s.Cluster.Finalizers = []string{"other"} }}, want: "release a b, Skipped"},

		"an extension blocks it": {edits: []edit{blocked}, want: "stop repair, Progressing, 2s", says: "BeforeClusterDelete"},
		"the extension lets it go": {
			edits: []edit{blocked, later(time.Hour), func(s *Snapshot) { s.Cluster.Annotations = map[string]string{runtimev1.OkToDeleteAnnotation: ""} }},
			want:  "delete web/shop, hold a b, DeletingServices, 2s", says: "13:10:00Z",
		},
		"Cluster API has yet to look": {edits: []edit{untouched(time.Hour, "")}, want: "stop repair, Progressing, 2s"},
		"Cluster API is down":         {edits: []edit{untouched(0, ""), later(firstWord)}, want: "delete web/shop, hold a b, DeletingServices, 2s"},
		"Cluster API has begun":       {edits: []edit{untouched(0, clusterv1.ClusterDeletingWaitingForWorkersDeletionReason)}, want: "delete web/shop, hold a b, DeletingServices, 2s"},
		"no class, so no extension": {edits: []edit{untouched(0, ""), func(s *Snapshot) {
			s.Cluster.Spec.Topology, s.Sets[0].Spec.Clusters = clusterv1.Topology{}, v1alpha1.ClusterSelection{Selector: &metav1.LabelSelector{}}
		}}, want: "delete web/shop, hold a b, DeletingServices, 2s"},

		"deleted":                 {edits: []edit{deleted(0), func(s *Snapshot) { s.Workload = nil }}, want: "look"},
		"repair stops first":      {edits: []edit{deleted(0), repairing}, want: "stop repair, hold a b, StoppingDriftRepair, 2s", says: `"since":"2026-03-01T12:00:00Z"`},
		"Fleet is down":           {edits: []edit{begun(repairWait), repairing}, want: "stop repair, delete web/shop, DeletingServices, 2s"},
		"Services are deleted":    {edits: []edit{begun(time.Minute)}, want: "delete web/shop, DeletingServices, 2s", says: "web/shop, web/going; the deletion goes on at 2026-03-01T12:09:00Z"},
		"with its set and record": {edits: []edit{begun(time.Minute), noSets, func(s *Snapshot) { s.Record = nil }}, want: "delete web/shop, DeletingServices, 2s"},
		"a deletion is refused":   {edits: []edit{begun(time.Minute), func(s *Snapshot) { s.Refused = "denied" }}, want: "delete web/shop, WriteFailed, 2s", says: "denied"},
		"the manager was down":    {edits: []edit{deleted(time.Hour)}, want: "delete web/shop, hold a b, DeletingServices, 2s", says: "12:10:00Z"},
		"released by hand":        {edits: []edit{unheld, deleted(time.Minute)}, want: "delete web/shop, DeletingServices, 2s", says: "12:09:00Z"},
		"called off in the set":   {edits: []edit{begun(time.Minute), func(s *Snapshot) { s.Sets[0].Spec.OnClusterDeletion = nil }}, want: "release a b"},
		"one may come back":       {edits: []edit{begun(time.Minute), later(time.Second), gone}, want: "DeletingServices, 2s"},
		"none came back":          {edits: []edit{begun(time.Minute), later(settle), gone}, want: "release a b, ServicesDeleted"},
		"there never was one":     {edits: []edit{deleted(0), gone, repairing}, want: "stop repair, release a b, ServicesDeleted"},
		"the timeout":             {edits: []edit{begun(defaultTimeout)}, want: "delete web/shop, release a b, ServicesLeft", says: "2 Services: web/shop, web/going"},
		"a timeout of zero": {
			edits: []edit{deleted(0), repairing, func(s *Snapshot) { s.Sets[0].Spec.OnClusterDeletion.Timeout = &metav1.Duration{} }},
			want:  "stop repair, delete web/shop, release a b, ServicesLeft",
		},
		"one came back":          {edits: []edit{begun(time.Minute), later(time.Second), gone, later(time.Second), begun(time.Minute), later(settle - time.Second), gone}, want: "DeletingServices, 1s"},
		"unreachable":            {edits: []edit{begun(time.Minute), unreachable}, want: "Unreachable, 2s", says: "no answer"},
		"unreachable to the end": {edits: []edit{begun(defaultTimeout), unreachable}, want: "release a b, ServicesLeft", says: "no answer"},
		"a first try is awaited": {edits: []edit{begun(time.Hour), unreachable, func(s *Snapshot) { s.Workload.Connecting = true }}, want: "Progressing, 2s"},
		"it never came up": {
			edits: []edit{deleted(0), unreachable, func(s *Snapshot) { s.Cluster.Status.Initialization.ControlPlaneInitialized = nil }},
			want:  "release a b, Skipped",
		},
		"the end is final": {edits: []edit{deleted(0), gone, later(time.Second), unheld, unreachable}, want: "ServicesDeleted"},
		"also after a restart": {edits: []edit{deleted(0), unreachable, func(s *Snapshot) {
			s.Record.Status.Conditions = []metav1.Condition{{Type: v1alpha1.ConditionCleanDeletion, Reason: v1alpha1.ReasonServicesDeleted}}
		}}, want: "release a b, ServicesDeleted"},
	} {
		t.Run(name, func(t *testing.T) {
			s := running()
			for _, edit := range test.edits {
				edit(&s)
			}
			got := Decide(s)
			if diff := cmp.Diff(test.want, brief(got)); diff != "" {
				t.Fatalf("(-want +got):\n%s", diff)
			}
			if test.says != "" && !strings.Contains(got.Condition.Message+" "+got.Value, test.says) {
				t.Errorf("neither %q nor %q has %q", got.Condition.Message, got.Value, test.says)
			}
		})
	}
}
