package controllers_test

import (
	"context"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/go-logr/logr"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/controllers"
	"github.com/fitout-dev/fitout/controllers/clusteraddons"
	"github.com/fitout-dev/fitout/e2e/lab"
	"github.com/fitout-dev/fitout/internal/content/engine"
	"github.com/fitout-dev/fitout/internal/content/source"
	"github.com/fitout-dev/fitout/internal/test/testenv"
)

func TestMain(m *testing.M) {
	engine.ServeIfChild()
	ctrl.SetLogger(logr.Discard())
	os.Exit(m.Run())
}

// world is a real manager between two real API servers. No Fleet controller runs, so no agent ever checks in.
type world struct {
	*WithT
	t                    *testing.T
	management, workload *lab.Server
}

// newWorld has only the CRDs of fitout, Fleet, and Cluster API's Cluster and ClusterClass.
func newWorld(t *testing.T, capiVersion string) *world {
	w := &world{t: t, management: testenv.Start(t, testenv.Fitout(), testenv.Fleet(), testenv.CAPI(capiVersion)), workload: testenv.Start(t)}
	return w.in(t)
}

func (w *world) in(t *testing.T) *world {
	inner := *w
	inner.t, inner.WithT = t, NewWithT(t)
	inner.SetDefaultEventuallyTimeout(time.Minute)
	inner.SetDefaultEventuallyPollingInterval(100 * time.Millisecond)
	return &inner
}

func (w *world) start(options controllers.Options) {
	sources, err := source.New(source.Options{Allow: []string{"127.0.0.1"}})
	w.Expect(err).NotTo(HaveOccurred())
	options.MetricsAddress, options.ProbeAddress, options.LeaseDuration, options.RevisionGrace = "0", "0", 15*time.Second, time.Hour
	options.Delivery = clusteraddons.Options{Workers: 2, AgentTimeout: time.Hour, RescueAfter: time.Hour, HealthInterval: time.Minute}
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	go func() {
		defer close(done)
		if err := controllers.Run(ctx, w.management.Config, sources, options); err != nil && ctx.Err() == nil {
			w.t.Errorf("the manager stopped: %v", err)
		}
	}()
	w.t.Cleanup(func() { cancel(); <-done })
}

func (w *world) apply(server *lab.Server, namespace, format string, args ...any) {
	w.t.Helper()
	w.Expect(server.Apply(w.t.Context(), namespace, fmt.Appendf(nil, format, args...))).To(Succeed())
}

// addCluster adds a cluster with no provider objects, whose kubeconfig leads to the workload server.
func (w *world) addCluster(namespace, name string) {
	w.apply(w.management, namespace, "{apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, metadata: {name: %s}, spec: {clusterNetwork: {serviceDomain: local}}}", name)
	w.Expect(w.management.WriteKubeconfigSecret(w.t.Context(), namespace, name, w.workload)).To(Succeed())
}

// give defines an add-on, and a set of its name that gives it to the namespace's clusters.
func (w *world) give(namespace, name, spec, manifests, entry string) {
	w.t.Helper()
	w.apply(w.management, namespace, `
{apiVersion: %[1]s, kind: Addon, metadata: {name: %[2]s}, spec: {steps: [{name: main, manifests: [{inline: %[4]q}]}], namespace: %[6]s, %[3]s}}
---
{apiVersion: %[1]s, kind: AddonSet, metadata: {name: %[2]s}, spec: {clusters: {selector: {}}, addons: [{name: %[2]s, %[5]s}]}}
`, v1alpha1.GroupVersion, name, spec, manifests, entry, namespace)
}

// status polls one add-on's status.
func (w *world) status(namespace, cluster, addon string) AsyncAssertion {
	w.t.Helper()
	return w.Eventually(func() (v1alpha1.AddonStatus, error) {
		var record v1alpha1.ClusterAddons
		err := w.management.Client.Get(w.t.Context(), types.NamespacedName{Namespace: namespace, Name: cluster}, &record)
		if found := record.Status.Addon(addon); found != nil {
			return *found, err
		}
		return v1alpha1.AddonStatus{}, err
	})
}

func says(reason, message string) OmegaMatcher {
	return And(HaveField("Reason", reason), HaveField("Message", ContainSubstring(message)))
}

// configMap reads a ConfigMap on the workload server. One that does not exist is empty.
func (w *world) configMap(namespace, name string) corev1.ConfigMap {
	var object corev1.ConfigMap
	w.Expect(client.IgnoreNotFound(w.workload.Client.Get(w.t.Context(), types.NamespacedName{Namespace: namespace, Name: name}, &object))).To(Succeed())
	return object
}

func (w *world) bundles(namespace string) []unstructured.Unstructured {
	list := &unstructured.UnstructuredList{}
	list.SetAPIVersion("fleet.cattle.io/v1alpha1")
	list.SetKind("BundleList")
	w.Expect(w.management.Client.List(w.t.Context(), list, client.InNamespace(namespace))).To(Succeed())
	return list.Items
}

func configMap(name, data string) string {
	return fmt.Sprintf("---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: %s}, data: {%s}}\n", name, data)
}

func (w *world) secret(namespace, name string) *corev1.Secret {
	secret := &corev1.Secret{}
	w.Expect(w.management.Client.Get(w.t.Context(), types.NamespacedName{Namespace: namespace, Name: name}, secret)).To(Succeed())
	return secret
}
