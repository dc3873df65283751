package registration_test

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/controllers/registration"
	"github.com/fitout-dev/fitout/internal/test/testenv"
)

func TestFleetIsAskedForANamespaceThatItHasLost(t *testing.T) {
	w := newWorld(t, testenv.CAPI("v1beta2"), testenv.Fleet(), clusterScoped("management.cattle.io/v3", "Cluster"))
	w.addCluster("prod/own", plain)
	w.addCluster("prod/users", plain)
	w.apply(fleetCluster, "prod/users", "spec: {}")
	w.addCluster("prod/imported", plain)
	w.importCluster("prod/imported", "c-aaaaa", "fleet-default")
	w.addRancherFleetCluster("fleet-default/c-aaaaa")
	w.addCluster("prod/paused", "spec: {paused: true}")
	w.apply(fleetCluster, "prod/paused", "spec: {}")
	w.start(registration.Options{Mode: registration.ModeStandalone})

	const nudged = v1alpha1.Prefix + "nudged"
	for _, path := range []string{"prod/own", "prod/users", "fleet-default/c-aaaaa"} {
		key := keyOf(path)
		home := &corev1.Namespace{}
		home.Name, home.Annotations = "home-"+key.Name, map[string]string{"fleet.cattle.io/cluster-namespace": key.Namespace, "fleet.cattle.io/cluster": key.Name}
		w.Expect(w.server.Client.Create(t.Context(), home)).To(Succeed())
		w.soon(fleetCluster, path).ShouldNot(BeNil())
		w.patch(fleetCluster, path, "status: {namespace: "+home.Name+"}")
		w.Consistently(func() any { return w.read(fleetCluster, path, "metadata", "annotations", nudged) }, quiet).Should(BeNil(), path)

		w.remove("v1 Namespace", "/"+home.Name)
		w.Expect(w.server.Client.Get(t.Context(), keyOf("/"+home.Name), home)).To(Succeed())
		home.Spec.Finalizers = nil // no namespace controller runs here
		w.Expect(w.server.Client.SubResource("finalize").Update(t.Context(), home)).To(Succeed())
		w.soon(fleetCluster, path, "metadata", "annotations", nudged).ShouldNot(BeNil(), path)
	}
	w.Expect(w.writesDuring(func() { w.patch(fleetCluster, "prod/paused", "status: {namespace: gone}") })).To(BeEmpty())
}
