package registration

import (
	"strings"
	"testing"
	"time"

	"github.com/spf13/pflag"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/fitout-dev/fitout/internal/core/cluster"
	"github.com/fitout-dev/fitout/internal/kube/fleet"
)

func newCluster() *clusterv1.Cluster {
	return &clusterv1.Cluster{ObjectMeta: metav1.ObjectMeta{Namespace: "prod", Name: "a", UID: "now", Labels: map[string]string{}, Annotations: map[string]string{}}}
}

type change = func(*facts)

func beside(name string, origin fleet.Origin, owners ...metav1.OwnerReference) change {
	return func(f *facts) {
		id := fleet.ClusterID(types.NamespacedName{Namespace: "prod", Name: "a"})
		f.beside = append(f.beside, fleet.Cluster{Namespace: "prod", Name: name, Origin: origin, Owners: owners, ID: id, AgentLastSeen: time.Unix(1, 0)})
	}
}

func imported(workspace string, external bool) change {
	return func(f *facts) {
		f.installed.Rancher = true
		f.imported = &fleet.Import{Name: "c-1", Workspace: workspace, ExternallyManaged: external}
	}
}

func TestLocateAndAnswer(t *testing.T) {
	var (
		owner       = metav1.OwnerReference{Name: "a", UID: "now"}
		own         = beside("a", fleet.Origin{Name: "a", UID: "now"}, owner)
		byName      = beside("a", fleet.Origin{})
		rancher     = func(f *facts) { f.installed.Rancher = true }
		caapf       = func(f *facts) { f.installed.CAAPF = true }
		autoImport  = func(f *facts) { f.namespaceLabels = map[string]string{fleet.AutoImportLabel: "true"} }
		rke         = func(f *facts) { f.installed.Rancher, f.cluster.Spec.ControlPlaneRef.Kind = true, "RKEControlPlane" }
		ranchers    = func(f *facts) { f.beside[0].RancherName = "c-m-1" }
		inWorkspace = func(f *facts) {
			f.inWorkspace = &fleet.Cluster{Name: "c-1", RancherName: "c-1", AgentLastSeen: time.Unix(1, 0)}
		}
	)
	for name, test := range map[string]struct {
		flag    string
		changes []change
		// want is the mode, the target, and registered, waiting or stuck.
		want, message string
	}{
		"new":                    {"", nil, "standalone prod/a waiting", "is creating"},
		"no kubeconfig":          {"", []change{func(f *facts) { f.kubeconfigVersion = "" }}, "standalone prod/a waiting", "prod/a-kubeconfig"},
		"no Fleet":               {"", []change{func(f *facts) { f.installed.Fleet = false }}, "standalone prod/a stuck", "install Fleet"},
		"paused":                 {"", []change{func(f *facts) { f.cluster.Spec.Paused = new(true) }}, "standalone prod/a waiting", "paused"},
		"excluded":               {"", []change{func(f *facts) { f.excluded = "opted out" }}, "standalone prod/a stuck", "opted out"},
		"own":                    {"", []change{own}, "standalone prod/a registered", ""},
		"own, being deleted":     {"", []change{own, func(f *facts) { f.beside[0].Deleting = true }}, "standalone prod/a waiting", "being deleted"},
		"a former Cluster's own": {"", []change{beside("a", fleet.Origin{Name: "a", UID: "old"})}, "standalone prod/a waiting", "earlier Cluster"},
		"own, then CAAPF":        {"", []change{own, caapf}, "standalone prod/a registered", ""},
		"own, import under way":  {"", []change{own, imported("ws", false)}, "standalone prod/a registered", ""},
		"own, imported":          {"", []change{own, imported("ws", false), inWorkspace}, "rancher ws/c-1 registered", ""},

		"by name":                {"", []change{byName}, "existing prod/a registered", ""},
		"by name, never another": {ModeStandalone, []change{byName}, "existing prod/a registered", ""},
		"owner before name":      {"", []change{byName, beside("x-a", fleet.Origin{}, owner)}, "existing prod/x-a registered", ""},
		"wrong ID":               {"", []change{byName, func(f *facts) { f.beside[0].ID = "victim" }}, "existing prod/a waiting", "labelling"},
		"name of Rancher's":      {"", []change{byName, func(f *facts) { f.beside[0].RancherName = "a" }}, "standalone prod/a stuck", "belongs to Rancher"},
		"name of another's":      {ModeExisting, []change{beside("a", fleet.Origin{}, metav1.OwnerReference{Name: "b", UID: "b"})}, "existing prod/a stuck", "another Cluster"},
		"a former Cluster's":     {"", []change{caapf, beside("a", fleet.Origin{}, metav1.OwnerReference{Name: "a", UID: "old"})}, "existing prod/a waiting", "former Cluster"},
		"CAAPF":                  {"", []change{caapf}, "existing prod/a waiting", "CAAPF"},
		"nobody makes it":        {ModeExisting, nil, "existing prod/a stuck", "create it"},
		"CAAPF under Rancher":    {"", []change{caapf, imported("", true)}, "existing prod/a waiting", "CAAPF"},

		"no Rancher":                {ModeRancher, nil, "rancher / stuck", "not installed"},
		"not to be imported":        {"", []change{rancher}, "rancher / stuck", fleet.AutoImportLabel},
		"to be imported":            {"", []change{rancher, autoImport}, "rancher / waiting", "Turtles"},
		"the Cluster's label wins":  {"", []change{rancher, autoImport, func(f *facts) { f.cluster.Labels[fleet.AutoImportLabel] = "false" }}, "rancher / stuck", "will not import"},
		"removed from Rancher":      {"", []change{rancher, autoImport, func(f *facts) { f.cluster.Annotations["imported"] = "true" }}, "rancher / stuck", "again"},
		"externally managed":        {"", []change{imported("", true)}, "rancher / stuck", fleet.ExternallyManagedAnnotation},
		"no workspace yet":          {"", []change{imported("", false)}, "rancher / waiting", "workspace"},
		"no Fleet Cluster yet":      {"", []change{imported("ws", false)}, "rancher ws/c-1 waiting", "ws/c-1"},
		"not Rancher's":             {"", []change{imported("ws", false), inWorkspace, func(f *facts) { f.inWorkspace.RancherName = "" }}, "rancher ws/c-1 waiting", "ws/c-1"},
		"standalone beside Rancher": {ModeStandalone, []change{rancher}, "standalone prod/a waiting", "is creating"},
		"standalone but imported":   {ModeStandalone, []change{imported("ws", false)}, "rancher ws/c-1 waiting", "ws/c-1"},

		"provisioned":                {"", []change{rke, byName, ranchers}, "rancher prod/a registered", ""},
		"provisioned, by flag":       {ModeRancher, []change{rke, byName, ranchers}, "rancher prod/a registered", ""},
		"provisioned, beside CAAPF":  {"", []change{rke, caapf, byName, ranchers}, "rancher prod/a registered", ""},
		"provisioned, not yet":       {ModeStandalone, []change{rke, autoImport}, "rancher / waiting", "provisions"},
		"named as an imported one":   {"", []change{rke, byName, func(f *facts) { f.beside[0].RancherName = "a" }}, "rancher / waiting", "provisions"},
		"named as a provisioned one": {"", []change{rancher, byName, ranchers}, "rancher / stuck", "will not import"},
		"another's in its workspace": {"", []change{rke, byName, ranchers, func(f *facts) { f.made, f.madeInWorkspace = &fleet.Import{Name: "c-m-2"}, &f.beside[0] }}, "rancher / waiting", "provisions"},
		"provisioned and imported":   {"", []change{rke, byName, ranchers, imported("ws", false), inWorkspace}, "rancher ws/c-1 registered", ""},
	} {
		t.Run(name, func(t *testing.T) {
			f := facts{cluster: newCluster(), installed: fleet.Installed{Fleet: true}, kubeconfigVersion: "1"}
			for _, apply := range test.changes {
				apply(&f)
			}
			p := locate(test.flag, f)
			result, state := answer(f, p, obstacle{}), "waiting"
			if result.Registered {
				state = "registered"
			} else if result.Stuck {
				state = "stuck"
			}
			if got := p.mode + " " + result.Target.Namespace + "/" + result.Target.Name + " " + state; got != test.want || !strings.Contains(result.Message, test.message) {
				t.Errorf("got %q: %s\nwant %q: %s", got, result.Message, test.want, test.message)
			}
			if isItsOwn := result.Registered || test.message == "labelling"; result.AgentLastSeen.IsZero() == isItsOwn {
				t.Errorf("the agent was last seen at %v", result.AgentLastSeen)
			}
		})
	}
}

func TestTheOldestImportThatStaysCounts(t *testing.T) {
	got := currentImport([]fleet.Import{
		{Name: "copy", Created: time.Unix(3, 0)}, {Name: "real", Created: time.Unix(2, 0)}, {Name: "former", Created: time.Unix(1, 0), Deleting: true},
	})
	if got.Name != "real" {
		t.Errorf("chose %s", got.Name)
	}
}

func TestMayBeMoving(t *testing.T) {
	for name, test := range map[string]struct {
		paused, deleting bool
		annotation       string
		want             bool
	}{
		"running":              {},
		"paused":               {paused: true, want: true},
		"paused by annotation": {annotation: clusterv1.PausedAnnotation},
		"deleted while paused": {paused: true, deleting: true},
		"deleted by the move":  {paused: true, deleting: true, annotation: cluster.DeleteForMoveAnnotation, want: true},
		"move given up":        {annotation: cluster.DeleteForMoveAnnotation},
	} {
		c := newCluster()
		c.Spec.Paused, c.Annotations[test.annotation] = &test.paused, ""
		if test.deleting {
			c.DeletionTimestamp = new(metav1.Now())
		}
		if got := mayBeMoving(c); got != test.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestAReturningClusterIsToldFromANewOne(t *testing.T) {
	for name, test := range map[string]struct {
		madeFor types.UID
		guard   *guard
		former  bool
	}{
		"same Cluster, guard deleted": {"now", nil, false},
		"moved back":                  {"old", &guard{identity: "first", owned: true}, false},
		"restored":                    {"old", &guard{identity: "first", ownerless: true}, false},
		"new":                         {"old", nil, true},
		"new, old guard lingers":      {"old", &guard{identity: "first"}, true},
		"another cluster moved here":  {"old", &guard{identity: "other", owned: true}, true},
	} {
		c, own := newCluster(), &fleet.Cluster{Origin: fleet.Origin{UID: test.madeFor, Identity: "first"}}
		identity := identityOf(c, own, test.guard)
		if got := isFormer(c, own, identity); got != test.former || (identity == "first") == test.former {
			t.Errorf("%s: former is %v, identity %s", name, got, identity)
		}
	}
}

func TestFlags(t *testing.T) {
	for args, problem := range map[string]string{
		"": "",
		"--registration=rancher --map-class-namespaces --register-only-with-addons": "",
		"--registration=Rancher":                   "not a mode",
		"--no-cluster-data --map-class-namespaces": "give one",
	} {
		var o Options
		flags := pflag.NewFlagSet("", pflag.ContinueOnError)
		o.AddFlags(flags)
		if err := flags.Parse(strings.Fields(args)); err != nil {
			t.Fatal(err)
		}
		if err := o.Validate(); (err == nil) != (problem == "") || err != nil && !strings.Contains(err.Error(), problem) {
			t.Errorf("%q: %v", args, err)
		}
	}
}
