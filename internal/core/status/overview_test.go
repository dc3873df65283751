package status_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/seq"
	"github.com/fitout-dev/fitout/internal/core/status"
)

// mixedFleet has four clusters. The first runs an old dns, the second fails, the third waits for a rollout, and the last skips app.
func mixedFleet() *status.Snapshot {
	s := readyFleet(4, "dns", "app")
	for i, c := range s.Clusters {
		c.Labels = map[string]string{"env": []string{"dev", "prod"}[i%2]}
		c.Spec.Topology = clusterv1.Topology{ClassRef: clusterv1.ClusterClassRef{Name: []string{"aws", "gcp"}[i/2]}, Version: []string{"v1.9.1", "v1.34.0"}[min(i, 1)]}
		s.Records[i].Status.Conditions = append(s.Records[i].Status.Conditions, metav1.Condition{Type: v1alpha1.ConditionUpgradeable, Status: metav1.ConditionTrue})
	}
	s.Records[0].Status.Addons[0].Version, s.Records[3].Status.Addons[0].Version = "v0.9.0", "v0.10.0"
	say(s, 1, 1, v1alpha1.StateFailed, v1alpha1.ReasonApplyFailed, "the Webhook says no")
	say(s, 2, 1, v1alpha1.StateWaiting, v1alpha1.ReasonQueued, "it runs")
	s.Records[2].Status.Addons[1].Health = v1alpha1.StateReady
	say(s, 3, 1, v1alpha1.StateSkipped, v1alpha1.ReasonSkipped, "not here")
	s.Records[1].Status.UpgradeGate = &v1alpha1.UpgradeGate{Limits: []v1alpha1.UpgradeLimit{{Kubernetes: "1.35", Message: "dns cannot"}, {Kubernetes: "1.36", Message: "app cannot"}}}
	s.Records[2].Status.UpgradeGate = &v1alpha1.UpgradeGate{Limits: []v1alpha1.UpgradeLimit{{Kubernetes: "1.36", Message: "app cannot"}}}
	return s
}

func TestFilters(t *testing.T) {
	report := status.Of(*mixedFleet())
	for _, c := range []struct {
		filter status.Filter
		want   string
	}{
		{status.Filter{}, "1203"},
		{status.Filter{Search: " WEBHOOK  c-0 "}, "1"},
		{status.Filter{Search: "env=prod gcp"}, "3"},
		{status.Filter{Search: "not here"}, ""},
		{status.Filter{State: v1alpha1.StateReady}, "03"},
		{status.Filter{Class: "gcp", Label: "env in (dev, test)"}, "2"},
		{status.Filter{Namespace: "dev"}, ""},
		{status.Filter{Version: "v0.9.0"}, "0"},
		{status.Filter{Addon: "app"}, "120"},
		{status.Filter{Addon: "app", State: v1alpha1.StateSkipped}, "3"},
		{status.Filter{Addon: "dns", State: v1alpha1.StateReady, Version: "v1.0.0"}, "12"},
		{status.Filter{Addon: "app", Version: "v0.9.0"}, ""},
		{status.Filter{Cause: "app/ApplyFailed"}, "1"},
		{status.Filter{Set: "prod/other"}, ""},
		{status.Filter{Kubernetes: "1.34", Upgrade: v1alpha1.StateReady}, "23"},
	} {
		found, err := report.Where(c.filter)
		if got := strings.Join(seq.Map(found.Clusters, func(c status.Cluster) string { return c.Name[5:] }), ""); err != nil || got != c.want {
			t.Errorf("%+v finds %q, want %q; error: %v", c.filter, got, c.want, err)
		}
	}
}

func TestVersionsAndReadiness(t *testing.T) {
	s := mixedFleet()
	report := status.Of(*s)
	// A queued change leaves what runs healthy, and 0.10 is newer than 0.9.
	const spreads = "[{app 3 [{v1.0.0 [prod/c-0001 prod/c-0002 prod/c-0000] 1}]} {dns 4 [{v1.0.0 [prod/c-0001 prod/c-0002] 0} {v0.10.0 [prod/c-0003] 0} {v0.9.0 [prod/c-0000] 0}]}]"
	if got := fmt.Sprint(report.Spreads()); got != spreads {
		t.Errorf("the versions are %s", got)
	}
	if got := fmt.Sprint(report.Readiness()); got != "[{1.9 1.10 1 0 0 []} {1.34 1.35 2 1 0 [{dns cannot [prod/c-0001]}]}]" {
		t.Errorf("the readiness is %s", got)
	}
	lease(s, "fitout", time.Hour)
	if got := fmt.Sprint(status.Of(*s).Readiness()); got != "[{1.9 1.10 0 0 1 []} {1.34 1.35 0 0 3 []}]" {
		t.Errorf("with no manager the readiness is %s", got)
	}
}

func TestDependenciesLeaveOutWhatIsImplied(t *testing.T) {
	s := readyFleet(1, "calico", "skipped", "certs", "app", "unread")
	say(s, 0, 1, v1alpha1.StateSkipped, v1alpha1.ReasonSkipped, "")
	s.Records[0].Status.Addons[4].WaitsFor = []string{"app"}
	all := status.Of(*s).Clusters[0].Dependencies(map[string]*v1alpha1.AddonSpec{
		"calico": {Role: "cni"}, "certs": {DependsOn: []string{"cni"}}, "app": {DependsOn: []string{"cni", "certs", "skipped"}},
	})
	if got := fmt.Sprint(seq.Map(all, func(d status.Dependent) string { return fmt.Sprint(d.Name, d.After) })); got != "[calico[] certs[calico] app[certs] unread[app]]" {
		t.Errorf("they are %s", got)
	}
}
