package cli_test

import (
	"strings"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/kube/store"
	"github.com/fitout-dev/fitout/internal/test/fixture"
)

// planUpgrades has a cluster run a version that a new cluster would not get.
func (m management) planUpgrades() {
	ctx, c := m.t.Context(), m.server.Client
	const rows = `{version: v2.0.0, kubernetes: ">=1.34 <1.36"}, {version: v1.0.0, kubernetes: "<1.35"}`
	set := fixture.Own("AddonSet", "up/set", "clusters: {selector: {}}, addons: [{name: app}]")
	documents := fixture.Cluster{Name: "up/c"}.String() + set + fixture.Addon("up/app", "versions: ["+rows+"]")
	m.Expect(m.server.Apply(ctx, "up", []byte(documents))).To(Succeed())
	rev := fixture.World(m.t, documents).Sets[0].Entries["app"].Revision
	m.Expect(store.New(c, c).Save(ctx, rev)).To(Succeed())
	m.Expect(c.Create(ctx, &v1alpha1.ClusterAddons{ObjectMeta: metav1.ObjectMeta{Namespace: "up", Name: "c"}, Spec: v1alpha1.ClusterAddonsSpec{Addons: []v1alpha1.Assignment{{
		Name: "app", Set: "up/set", Installed: true, Target: v1alpha1.Target{Revision: rev.Name, RevisionNamespace: "up", Version: "v1.0.0", Kubernetes: "1.34"},
		Releases: []v1alpha1.Release{{Step: "main", Name: "app-main", Namespace: "default", Objects: []string{"v1 ConfigMap default/app"}}},
	}}}})).To(Succeed())

	m.run(0, "", "plan --live -n up", " v1.0.0 ")
	m.run(0, "", "plan --live -n up --kubernetes 1.35", "v1.0.0 -> v2.0.0")
	m.run(1, "", "plan --live -n up --kubernetes 1.36", "app has no version for Kubernetes 1.36")
	m.run(0, "", "plan --live -n empty --kubernetes 1.36", "there is no Cluster")
	// A change counts only once it has rolled out, for better or worse.
	m.run(1, fixture.Addon("up/app", "versions: ["+rows+", {version: v3.0.0}]"), "plan --live -f - -n up --kubernetes 1.36 -o json", `"reason": "Queued"`)
	m.run(0, fixture.Addon("up/app", "versions: ["+strings.Replace(rows, "1.36", "1.35", 1)+"]"), "plan --live -f - -n up --kubernetes 1.35", "v1.0.0 -> v2.0.0", "not the change")
	m.run(0, strings.Replace(set, "name: app", "name: app, version: v9.0.0", 1), "plan --live -f - -n up --kubernetes 1.35", "v1.0.0 -> v2.0.0", "does not take it to v9.0.0")
}
