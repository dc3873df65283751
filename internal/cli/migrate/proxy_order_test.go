package migrate

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/fitout-dev/fitout/api/v1alpha1"
)

const (
	prodCluster = `{apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, metadata: {name: a, namespace: prod, labels: {app: "yes"}}}`
	// handedOver still names an earlier proxy of that name as its owner.
	handedOver = `{apiVersion: addons.cluster.x-k8s.io/v1alpha1, kind: HelmReleaseProxy, spec: {` + chartSpec + `releaseName: app},
metadata: {name: app-a, namespace: prod, uid: release, annotations: {fitout.cluster.x-k8s.io/migrated: "true"}, ` + stoppedMetadata + `,
  labels: {cluster.x-k8s.io/cluster-name: a, helmreleaseproxy.addons.cluster.x-k8s.io/helmchartproxy-name: app},
  ownerReferences: [{apiVersion: addons.cluster.x-k8s.io/v1alpha1, kind: HelmChartProxy, name: app, uid: earlier, controller: true, blockOwnerDeletion: true}]}}`
)

func appProxy(metadata string) string {
	return `{apiVersion: addons.cluster.x-k8s.io/v1alpha1, kind: HelmChartProxy, metadata: {name: app, namespace: prod, uid: proxy, ` + metadata + `},
spec: {clusterSelector: {matchLabels: {app: "yes"}}, ` + chartSpec + `releaseName: app}}`
}

// migratorOver has a management cluster on which no controller runs.
func migratorOver(t *testing.T, texts []string, typed ...client.Object) *Migrator {
	t.Helper()
	scheme := runtime.NewScheme()
	must(t, corev1.AddToScheme(scheme))
	must(t, v1alpha1.AddToScheme(scheme))
	var versions []schema.GroupVersion
	for _, text := range texts {
		versions = append(versions, object(t, text).GroupVersionKind().GroupVersion())
	}
	mapper := meta.NewDefaultRESTMapper(versions)
	for _, text := range texts {
		mapper.Add(object(t, text).GroupVersionKind(), meta.RESTScopeNamespace)
		typed = append(typed, object(t, text))
	}
	return &Migrator{
		Options:  Options{Apply: true, Timeout: time.Millisecond},
		Client:   fake.NewClientBuilder().WithScheme(scheme).WithRESTMapper(mapper).WithObjects(typed...).Build(),
		Progress: func(string) {},
	}
}

// CAAPH uninstalls the release of a copy that it or the garbage collector deletes.
func TestARevertMakesNoCopyThatWouldBeDeleted(t *testing.T) {
	for name, c := range map[string]struct {
		// meanwhile is the state once the command has read its objects.
		meanwhile []string
		want      string
	}{
		"proxy made anew":    {[]string{prodCluster, appProxy("")}, ""},
		"proxy deleted":      {[]string{prodCluster, appProxy(deletedMetadata + "finalizers: [example.com/a]")}, "is deleted"},
		"cluster relabelled": {[]string{`{apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, metadata: {name: a, namespace: prod}}`, appProxy("")}, "no longer selects"},
	} {
		clusters, origins, err := migratorOver(t, []string{prodCluster, appProxy(""), handedOver}).chosen(t.Context())
		must(t, err)
		m, p := migratorOver(t, append(c.meanwhile, handedOver)), origins[0].(*proxy)
		wantObstacle(t, name, p.giveBack(t.Context(), m, clusters[0], &Move{}), c.want)
		must(t, p.reread(t.Context(), m))
		if len(p.releases) != 1 {
			t.Fatalf("%s: there are %d HelmReleaseProxies", name, len(p.releases))
		}
		if r := p.releases[0]; r.Stopped() != (c.want != "") || !r.Stopped() && r.OwnerReferences[0].UID != p.UID {
			t.Errorf("%s: got %+v", name, r.ObjectMeta)
		}
	}
}

// Argo CD prunes in the foreground, where an owner stays until its dependents have gone.
func TestAProxyThatWaitsForItsReleasesRetires(t *testing.T) {
	addon, set, record := &v1alpha1.Addon{}, &v1alpha1.AddonSet{}, &v1alpha1.ClusterAddons{}
	addon.Namespace, addon.Name, addon.Annotations = "prod", "app", map[string]string{"fitout.cluster.x-k8s.io/converted-from": "HelmChartProxy/app"}
	set.Namespace, set.Name, set.Spec.Addons = "prod", "app", []v1alpha1.Entry{{Name: "app"}}
	record.Namespace, record.Name, record.Status.Addons = "prod", "a", []v1alpha1.AddonStatus{{Name: "app", State: v1alpha1.StateReady}}
	pruned := appProxy(deletedMetadata + "finalizers: [helmchartproxy.addons.cluster.x-k8s.io, foregroundDeletion]")
	m := migratorOver(t, []string{prodCluster, pruned, handedOver}, addon, set, record)
	report, err := m.Retire(t.Context())
	must(t, err)
	p := goneProxy("prod", "app")
	must(t, p.reread(t.Context(), m))
	if report.Stuck() || len(p.releases) > 0 {
		t.Errorf("got %+v, and %d HelmReleaseProxies", report, len(p.releases))
	}
}

func TestARunKilledBeforeItMadeTheSetKeepsTheVersion(t *testing.T) {
	p, n := proxyOf(t, "", "releaseName: app, version: 2.0.0, reconcileStrategy: InstallOnce"), &namespace{}
	p.install(t, "a", "app", "")
	n.Addons = n.successorOfProxy(p, "a", revisionOf("app", "1.0.0")).newAddons
	n.store(n.successorOfProxy(p, "a", revisionOf("app", "1.0.0")), fieldManager)
	if got := n.versions(); got != "app 2.0.0 [a]1.0.0" {
		t.Errorf("got %s", got)
	}
}

func TestABlockedProxyHoldsUpNoResourceSet(t *testing.T) {
	m := migratorOver(t, []string{prodCluster})
	clusters, err := m.chosenClusters(t.Context())
	must(t, err)
	set := departure{Move: &Move{State: Pending}, successor: &successor{}, from: &resourceSet{}}
	set.from.SetName("cni")
	must(t, m.depart(t.Context(), clusters[0], []departure{set, {Move: &Move{State: Blocked}, from: &proxy{}}}))
	if set.State != Migrated {
		t.Errorf("got %+v", set.Move)
	}
}

func TestAConvertedAddonIsNotTakenForTheBuiltinOfItsName(t *testing.T) {
	addon, record := &v1alpha1.Addon{}, &v1alpha1.ClusterAddons{}
	addon.Namespace, addon.Name, addon.Annotations = "prod", "hcloud-csi", map[string]string{"fitout.cluster.x-k8s.io/converted-from": "ClusterResourceSet/hcloud-csi"}
	record.Namespace, record.Name, record.Status.Addons = "prod", "a", []v1alpha1.AddonStatus{{Name: addon.Name, State: v1alpha1.StateReady}}
	record.Spec.Addons = []v1alpha1.Assignment{{Name: addon.Name, Controls: v1alpha1.Controls{Adopt: true}, Releases: []v1alpha1.Release{{
		Objects: []string{"apps/v1 Deployment kube-system/hcloud-csi-controller"},
	}}}}
	report, err := migratorOver(t, []string{prodCluster}, addon, record).ToCatalog(t.Context(), nil)
	must(t, err)
	if len(report.Clusters) != 1 || report.Clusters[0].Moves[0].State != Blocked {
		t.Errorf("got %+v", report)
	}
}
