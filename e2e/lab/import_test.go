//go:build e2e

package lab_test

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/e2e/lab"
	"github.com/fitout-dev/fitout/e2e/lab/labtest"
)

// Left to itself, Fleet starts a slow import over whenever an agent reports on the Bundle that the import has just deleted.
func TestASlowImportEnds(t *testing.T) {
	g, ctx := expect(t), t.Context()
	l := labtest.Start(t, lab.Options{NoHelmController: true, NoFleetCleanup: true})
	w, err := l.AddWorkload(ctx, lab.WorkloadOptions{Name: "one"})
	g.Expect(err).NotTo(HaveOccurred())
	_, err = l.SimulateAgents(nil, nil)
	g.Expect(err).NotTo(HaveOccurred())

	server, err := url.Parse(w.Config.Host)
	g.Expect(err).NotTo(HaveOccurred())
	proxy := httputil.NewSingleHostReverseProxy(server)
	proxy.Transport, err = rest.TransportFor(w.Config)
	g.Expect(err).NotTo(HaveOccurred())
	slow := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, in *http.Request) {
		time.Sleep(300 * time.Millisecond)
		proxy.ServeHTTP(out, in)
	}))
	defer slow.Close()
	kubeconfig := "current-context: c\ncontexts: [{name: c, context: {cluster: c}}]\nclusters: [{name: c, cluster: {server: '" + slow.URL + "'}}]"
	g.Expect(l.Management.WriteKubeconfig(ctx, "prod", "one", []byte(kubeconfig))).To(Succeed())
	g.Expect(l.Management.Apply(ctx, "prod", fleetYAML("Cluster", "one", "kubeConfigSecret: one-kubeconfig"))).To(Succeed())

	g.Eventually(func() (any, error) {
		cluster := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "fleet.cattle.io/v1alpha1", "kind": "Cluster"}}
		err := l.Management.Client.Get(ctx, client.ObjectKey{Namespace: "prod", Name: "one"}, cluster)
		return cluster.Object["status"], err
	}).Should(HaveKey("agentDeployedGeneration"))
	writes, err := l.Management.Writes(lab.FleetUser, time.Time{})
	g.Expect(err).NotTo(HaveOccurred())
	deletions := slices.DeleteFunc(writes, func(w lab.Write) bool {
		return w.Verb != "delete" || w.Resource != "bundles" || w.Code != http.StatusOK
	})
	// Fleet's first try can have read the Fleet Cluster before the lab wrote to it.
	g.Expect(len(deletions)).To(BeNumerically("<=", 1), "%v", deletions)
}
