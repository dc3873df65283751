//go:build e2e

package registration_test

import (
	"flag"
	"os"
	"os/exec"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/fitout-dev/fitout/controllers/registration"
	"github.com/fitout-dev/fitout/e2e/lab"
	"github.com/fitout-dev/fitout/e2e/lab/labtest"
	"github.com/fitout-dev/fitout/e2e/lab/tools"
	"github.com/fitout-dev/fitout/internal/test/testenv"
)

// TestMain leaves out the package's other tests, which make test has run, unless a filter names some.
func TestMain(m *testing.M) {
	flag.Parse()
	if filter := flag.Lookup("test.run").Value; filter.String() == "" {
		_ = filter.Set("^TestReal") // a string flag takes any text
	}
	m.Run()
}

// addInventory is what clusterctl init leaves behind, and clusterctl move asks for.
func (w *world) addInventory() {
	testenv.Install(w.t, w.server, testenv.Provider("clusterctl.cluster.x-k8s.io/v1alpha3", "Provider"))
	w.patch("apiextensions.k8s.io/v1 CustomResourceDefinition", "/providers.clusterctl.cluster.x-k8s.io", "metadata: {labels: null}")
	w.apply("clusterctl.cluster.x-k8s.io/v1alpha3 Provider", "capi-system/cluster-api", "providerName: cluster-api, type: CoreProvider, version: v1.14.2")
}

func TestRealMoveWithFleetAndTheGarbageCollector(t *testing.T) {
	capi, err := tools.FindCAPI(t.Context(), t.Output())
	if err != nil {
		t.Fatal(err)
	}
	l := labtest.Start(t, lab.Options{NoHelmController: true})
	home, away := worldOn(t, l.Management), newWorld(t, testenv.CAPI("v1beta2"), testenv.Fleet())
	workload, err := l.AddWorkload(t.Context(), lab.WorkloadOptions{Name: "a"})
	home.Expect(err).NotTo(HaveOccurred())
	move := func(from, to *world) {
		t.Helper()
		from.patch(capiCluster, "prod/a", `status: {initialization: {infrastructureProvisioned: true, controlPlaneInitialized: true},
conditions: [{type: ControlPlaneInitialized, status: "True", reason: Initialized, message: "", lastTransitionTime: "2026-01-01T00:00:00Z"}]}`)
		command := exec.CommandContext(t.Context(), capi.Clusterctl, "move", "-n", "prod", "--kubeconfig", from.server.Kubeconfig, "--to-kubeconfig", to.server.Kubeconfig)
		command.Env = append(os.Environ(), "CLUSTERCTL_DISABLE_VERSIONCHECK=true", "HOME="+t.TempDir())
		output, err := command.CombinedOutput()
		from.Expect(err).NotTo(HaveOccurred(), string(output))
		to.registered("prod/a")
		to.expectOwned(fleetCluster, "prod/a", "prod/a")
	}
	home.apply(capiCluster, "prod/a", "spec: {controlPlaneRef: {apiGroup: controlplane.cluster.x-k8s.io, kind: Plane, name: a}}")
	home.Expect(workload.Attach(t.Context(), "prod", "a")).To(Succeed())
	for _, w := range []*world{home, away} {
		w.addInventory()
		w.start(registration.Options{})
	}
	home.soon(fleetCluster, "prod/a", "status", "agentDeployedGeneration").Should(BeEquivalentTo(0))
	home.Expect(home.writesDuring(func() { home.start(registration.Options{}) })).To(BeEmpty())
	uid := home.read(fleetCluster, "prod/a", "metadata", "uid")

	move(home, away)
	home.Expect(home.read(capiCluster, "prod/a")).To(BeNil())
	move(away, home)
	home.Expect(home.read(fleetCluster, "prod/a", "metadata", "uid")).To(Equal(uid))
	home.soon(fleetCluster, "prod/a", "status", "agentDeployedGeneration").Should(BeEquivalentTo(1))

	home.stop()
	home.remove(capiCluster, "prod/a")
	home.soon(fleetCluster, "prod/a").Should(BeNil())
	home.soon(configMap, "prod/a-fitout-move-guard").Should(BeNil())
}
