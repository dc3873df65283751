package registration_test

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-logr/logr"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/tools/clientcmd"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/controllers/registration"
	"github.com/fitout-dev/fitout/e2e/lab"
	"github.com/fitout-dev/fitout/internal/kube/capi"
	"github.com/fitout-dev/fitout/internal/kube/fleet"
	"github.com/fitout-dev/fitout/internal/test/testenv"
)

const (
	capiCluster    = "cluster.x-k8s.io/v1beta2 Cluster"
	fleetCluster   = "fleet.cattle.io/v1alpha1 Cluster"
	clusterGroup   = "fleet.cattle.io/v1alpha1 ClusterGroup"
	mapping        = "fleet.cattle.io/v1alpha1 BundleNamespaceMapping"
	rancherCluster = "management.cattle.io/v3 Cluster"
	configMap      = "v1 ConfigMap"
	secret         = "v1 Secret"
	blockMove      = "clusterctl.cluster.x-k8s.io/block-move"
	// quiet is long enough for the controller to act, if it is going to.
	quiet = 1500 * time.Millisecond
)

// world is an API server and a manager that has only the rights that the package's markers ask for.
type world struct {
	*WithT
	t        *testing.T
	server   *lab.Server
	clusters *capi.Source
	registry *registration.Registry
	stop     func()
	notified sync.Map
}

func newWorld(t *testing.T, crds ...testenv.CRDs) *world {
	return worldOn(t, testenv.Start(t, crds...))
}

func worldOn(t *testing.T, server *lab.Server) *world {
	w := &world{WithT: NewWithT(t), t: t, server: server}
	w.SetDefaultEventuallyTimeout(time.Minute)
	w.SetDefaultEventuallyPollingInterval(25 * time.Millisecond)
	source, err := os.ReadFile("options.go")
	w.Expect(err).NotTo(HaveOccurred())
	// The first rule is for capi.Source.
	rules := "{apiGroups: [apiextensions.k8s.io, cluster.x-k8s.io, infrastructure.cluster.x-k8s.io, controlplane.cluster.x-k8s.io], resources: ['*'], verbs: [get, list, watch]}"
	for _, marker := range regexp.MustCompile(`rbac:groups=(.*),resources=(.*),verbs=(.*)`).FindAllStringSubmatch(string(source), -1) {
		rules += strings.ReplaceAll(fmt.Sprintf(", {apiGroups: [%s], resources: [%s], verbs: [%s]}", marker[1], marker[2], marker[3]), ";", ", ")
	}
	w.Expect(server.Apply(t.Context(), "fitout", []byte(`---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: fitout}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: fitout}, rules: [`+rules+`]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: fitout},
 roleRef: {kind: ClusterRole, name: fitout}, subjects: [{kind: ServiceAccount, namespace: fitout, name: fitout}]}`))).To(Succeed())
	return w
}

// start runs a manager, after stopping the one before.
func (w *world) start(options registration.Options) {
	w.t.Helper()
	if w.stop != nil {
		w.stop()
	}
	ctrl.SetLogger(logr.Discard())
	path, err := w.server.ServiceAccountKubeconfig(w.t.Context(), "fitout", "fitout")
	w.Expect(err).NotTo(HaveOccurred())
	rest, err := clientcmd.BuildConfigFromFlags("", path)
	w.Expect(err).NotTo(HaveOccurred())
	rest.QPS = -1
	kinds := runtime.NewScheme()
	w.Expect(scheme.AddToScheme(kinds)).To(Succeed())
	w.Expect(v1alpha1.AddToScheme(kinds)).To(Succeed())
	mgr, err := ctrl.NewManager(rest, ctrl.Options{
		Scheme: kinds, Metrics: metricsserver.Options{BindAddress: "0"}, Controller: config.Controller{SkipNameValidation: new(true)},
	})
	w.Expect(err).NotTo(HaveOccurred())
	w.clusters, err = capi.NewSource(mgr)
	w.Expect(err).NotTo(HaveOccurred())
	w.registry, err = registration.Setup(mgr, w.clusters, options)
	w.Expect(err).NotTo(HaveOccurred())
	w.Expect(w.registry.OnChange(func(key types.NamespacedName) { w.notified.Store(key.String(), true) })).To(Succeed())
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error, 1)
	go func() { done <- mgr.Start(ctx) }()
	w.stop = sync.OnceFunc(func() {
		cancel()
		w.Expect(<-done).To(Succeed())
	})
	w.t.Cleanup(w.stop)
	w.Expect(mgr.GetCache().WaitForCacheSync(ctx)).To(BeTrue())
}

func keyOf(path string) types.NamespacedName {
	namespace, name, _ := strings.Cut(path, "/")
	return types.NamespacedName{Namespace: namespace, Name: name}
}

func object(kind, path string) *unstructured.Unstructured {
	apiVersion, name, _ := strings.Cut(kind, " ")
	u := &unstructured.Unstructured{}
	u.SetGroupVersionKind(schema.FromAPIVersionAndKind(apiVersion, name))
	u.SetNamespace(keyOf(path).Namespace)
	u.SetName(keyOf(path).Name)
	return u
}

func (w *world) decode(text string) map[string]any {
	w.t.Helper()
	objects, err := lab.Decode([]byte("---\n{kind: any, " + text + "}"))
	w.Expect(err).NotTo(HaveOccurred())
	delete(objects[0].Object, "kind")
	return objects[0].Object
}

// applyAs writes fields, given as the inside of a YAML map, by server-side apply without force.
func (w *world) applyAs(manager, kind, path, fields string) error {
	u := &unstructured.Unstructured{Object: w.decode(fields)}
	name := object(kind, path)
	u.SetGroupVersionKind(name.GroupVersionKind())
	u.SetNamespace(name.GetNamespace())
	u.SetName(name.GetName())
	if u.GetNamespace() != "" {
		w.Expect(w.server.EnsureNamespace(w.t.Context(), u.GetNamespace())).To(Succeed())
	}
	return w.server.Client.Apply(w.t.Context(), client.ApplyConfigurationFromUnstructured(u), client.FieldOwner(manager))
}

func (w *world) apply(kind, path, fields string) {
	w.t.Helper()
	w.Expect(w.applyAs("user", kind, path, fields)).To(Succeed())
}

// patch sends a merge patch, to the status subresource if it starts with that.
func (w *world) patch(kind, path, fields string) {
	w.t.Helper()
	body, err := (&unstructured.Unstructured{Object: w.decode(fields)}).MarshalJSON()
	w.Expect(err).NotTo(HaveOccurred())
	patch := client.RawPatch(types.MergePatchType, body)
	if strings.HasPrefix(fields, "status") {
		w.Expect(w.server.Client.Status().Patch(w.t.Context(), object(kind, path), patch)).To(Succeed())
	} else {
		w.Expect(w.server.Client.Patch(w.t.Context(), object(kind, path), patch)).To(Succeed())
	}
}

func (w *world) remove(kind, path string) {
	w.t.Helper()
	w.Expect(w.server.Client.Delete(w.t.Context(), object(kind, path))).To(Succeed())
}

// read returns the value at a path of keys in an object, or nil if it or the object is absent.
func (w *world) read(kind, path string, keys ...string) any {
	w.t.Helper()
	u := object(kind, path)
	if err := w.server.Client.Get(w.t.Context(), keyOf(path), u); err != nil {
		w.Expect(client.IgnoreNotFound(err)).To(Succeed())
		return nil
	}
	value, _, _ := unstructured.NestedFieldNoCopy(u.Object, keys...)
	return value
}

func (w *world) soon(kind, path string, keys ...string) AsyncAssertion {
	return w.Eventually(func() any { return w.read(kind, path, keys...) })
}

// addCluster makes a Cluster and its kubeconfig Secret.
func (w *world) addCluster(path, fields string) {
	w.t.Helper()
	w.apply(capiCluster, path, fields)
	w.Expect(w.server.WriteKubeconfigSecret(w.t.Context(), keyOf(path).Namespace, keyOf(path).Name, w.server)).To(Succeed())
}

func (w *world) lookup(path string) (fleet.Registration, error) {
	c, err := w.clusters.LiveCluster(w.t.Context(), keyOf(path))
	if err != nil {
		return fleet.Registration{}, err
	}
	return w.registry.Lookup(w.t.Context(), c)
}

func (w *world) registered(path string) fleet.Registration {
	w.t.Helper()
	w.Eventually(w.lookup).WithArguments(path).Should(HaveField("Registered", true))
	result, err := w.lookup(path)
	w.Expect(err).NotTo(HaveOccurred())
	return result
}

func (w *world) unregistered(path string, stuck bool, message string) {
	w.t.Helper()
	w.Eventually(w.lookup).WithArguments(path).Should(And(
		HaveField("Registered", false), HaveField("Stuck", stuck), HaveField("Message", ContainSubstring(message))))
}

// notifies expects an action to reach OnChange.
func (w *world) notifies(path string, action func()) {
	w.t.Helper()
	time.Sleep(quiet / 5)
	w.notified.Delete(path)
	action()
	w.Eventually(func() bool { _, ok := w.notified.Load(path); return ok }).Should(BeTrue())
}

// writesDuring returns what the manager writes from an action until it has had time to react.
func (w *world) writesDuring(action func()) []lab.Write {
	w.t.Helper()
	w.Eventually(func() []lab.Write { return w.writesWithin(quiet/3, func() {}) }).Should(BeEmpty(), "earlier work ends")
	return w.writesWithin(quiet, action)
}

func (w *world) writesWithin(wait time.Duration, action func()) []lab.Write {
	w.t.Helper()
	mark := time.Now()
	action()
	time.Sleep(wait)
	writes, err := w.server.Writes(lab.ServiceAccountUser("fitout", "fitout"), mark)
	w.Expect(err).NotTo(HaveOccurred())
	return writes
}

// clusterScoped is a schemaless CRD without a namespace.
func clusterScoped(apiVersion, kind string) testenv.CRDs {
	return func(context.Context) ([]*lab.CRD, error) {
		crds := lab.ProviderCRDs(apiVersion, kind)
		crds[0].Spec.Scope = "Cluster"
		return crds, nil
	}
}
