package capi_test

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/go-logr/logr"
	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/yaml"

	"github.com/fitout-dev/fitout/e2e/lab"
	"github.com/fitout-dev/fitout/internal/core/cluster"
	"github.com/fitout-dev/fitout/internal/kube/capi"
	"github.com/fitout-dev/fitout/internal/test/testenv"
)

const (
	infraGroup = "infrastructure.cluster.x-k8s.io"
	planeGroup = "controlplane.cluster.x-k8s.io"
	awsCluster = "{apiVersion: " + infraGroup + "/v1beta2, kind: AWSCluster, metadata: {name: c, namespace: default}, spec: {region: %s}}"
	rke2       = "{apiVersion: " + planeGroup + "/v1beta1, kind: RKE2ControlPlane, metadata: {name: c, namespace: default}, %s}"
	clusterV2  = `{apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, metadata: {name: c, namespace: default}, spec: {
  infrastructureRef: {apiGroup: ` + infraGroup + `, kind: AWSCluster, name: c},
  controlPlaneRef: {apiGroup: ` + planeGroup + `, kind: RKE2ControlPlane, name: c},
  topology: {classRef: {name: k, namespace: classes}, version: v1.35.0}}}`
	clusterV1 = `{apiVersion: cluster.x-k8s.io/v1beta1, kind: Cluster, metadata: {name: c, namespace: default}, spec: {
  infrastructureRef: {apiVersion: ` + infraGroup + `/v1beta2, kind: AWSCluster, name: c},
  controlPlaneRef: {apiVersion: ` + planeGroup + `/v1beta1, kind: RKE2ControlPlane, name: c},
  topology: {class: k, classNamespace: classes, version: v1.35.0}}}`
)

// fixture is a controller that describes a cluster only when Changes tells it to.
type fixture struct {
	*WithT
	t      *testing.T
	admin  client.Client
	source *capi.Source

	mutex sync.Mutex
	last  cluster.View
	runs  int
}

func clusterKey() types.NamespacedName { return types.NamespacedName{Namespace: "default", Name: "c"} }

func newFixture(t *testing.T, admin *rest.Config) *fixture {
	f := &fixture{WithT: NewWithT(t), t: t}
	f.SetDefaultEventuallyTimeout(time.Minute)
	f.SetDefaultEventuallyPollingInterval(20 * time.Millisecond)
	var err error
	f.admin, err = client.New(admin, client.Options{})
	f.Expect(err).To(Succeed())
	return f
}

func (f *fixture) start(as *rest.Config, namespaces ...string) {
	ctrl.SetLogger(logr.Discard())
	mgr, err := ctrl.NewManager(as, ctrl.Options{
		Scheme: runtime.NewScheme(), Metrics: metrics.Options{BindAddress: "0"}, Controller: config.Controller{SkipNameValidation: new(true)},
	})
	f.Expect(err).To(Succeed())
	f.source, err = capi.NewSource(mgr)
	f.Expect(err).To(Succeed())
	f.source.LimitTo(namespaces...)
	f.Expect(ctrl.NewControllerManagedBy(mgr).Named("test").WatchesRawSource(f.source.Changes()).Complete(f)).To(Succeed())
	done := make(chan error)
	go func() { done <- mgr.Start(f.t.Context()) }()
	f.t.Cleanup(func() { f.Expect(<-done).To(Succeed()) })
}

func (f *fixture) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	var view cluster.View
	c, err := f.source.Cluster(ctx, request.NamespacedName)
	if err == nil {
		view = f.source.Describe(ctx, c)
	}
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.last = view
	f.runs++
	return reconcile.Result{}, client.IgnoreNotFound(err)
}

func (f *fixture) view() cluster.View {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	return f.last
}

// runsOnceIdle returns the number of reconciles once there has been none for a while.
func (f *fixture) runsOnceIdle() int {
	for before := -1; ; time.Sleep(700 * time.Millisecond) {
		f.mutex.Lock()
		now := f.runs
		f.mutex.Unlock()
		if now == before {
			return now
		}
		before = now
	}
}

func (f *fixture) object(format string, args ...any) *unstructured.Unstructured {
	u := &unstructured.Unstructured{}
	f.Expect(yaml.Unmarshal(fmt.Appendf(nil, format, args...), u)).To(Succeed())
	return u
}

func (f *fixture) apply(format string, args ...any) {
	f.t.Helper()
	f.Expect(f.admin.Apply(f.t.Context(), client.ApplyConfigurationFromUnstructured(f.object(format, args...)), client.FieldOwner("test"))).To(Succeed())
}

func (f *fixture) setStatus(u *unstructured.Unstructured, status string) {
	f.t.Helper()
	f.Expect(f.admin.Status().Patch(f.t.Context(), u, client.RawPatch(types.MergePatchType, []byte(`{"status":`+status+`}`)))).To(Succeed())
}

func (f *fixture) await(field string, want any) {
	f.t.Helper()
	f.Eventually(f.view).Should(HaveField(field, want))
}

func TestFollowsProvidersInstalledLater(t *testing.T) {
	for version, text := range map[string]string{"v1beta2": clusterV2, "v1beta1": clusterV1} {
		t.Run(version, func(t *testing.T) {
			server := testenv.Start(t, testenv.CAPI(version))
			f := newFixture(t, server.Config)
			f.start(server.Config)
			f.apply("%s", text)
			f.await("Unknown", HaveKeyWithValue("Facts.Region", ContainSubstring("AWSCluster default/c does not exist")))
			f.checkLookups(version)

			testenv.Install(t, server, testenv.Provider(infraGroup+"/v1beta2", "AWSCluster"), testenv.Provider(planeGroup+"/v1beta1", "RKE2ControlPlane"))
			f.apply(awsCluster, "eu-1")
			f.apply(rke2, "spec: {}")
			f.await("Facts", And(HaveField("Region", "eu-1"), HaveField("CNI", "canal")))
			f.apply(awsCluster, "eu-2")
			f.await("Facts.Region", "eu-2")
			f.setStatus(f.object(rke2, "spec: {}"), `{"version":"v1.34.1+rke2r1"}`)
			f.await("Facts.KubernetesMinor", "1.34")

			runs := f.runsOnceIdle()
			f.setStatus(f.object(rke2, "spec: {}"), `{"readyReplicas":2}`)
			f.setStatus(f.object("%s", text), `{"phase":"Provisioned"}`)
			f.Expect(f.runsOnceIdle()).To(Equal(runs), "a status that no view shows enqueued the cluster")

			testenv.Install(t, server, func(ctx context.Context) ([]*lab.CRD, error) { return lab.CAPICRDs(ctx, version, "MachinePool") })
			f.addPool(version)
			f.await("Facts.NodePools", ContainElement(HaveField("Kind", "MachinePool")))
			view := f.view()
			f.Expect(cluster.Describe(view.Cluster, capi.NewReader(t.Context(), f.admin))).To(Equal(view))

			f.Expect(f.admin.Delete(t.Context(), f.object("{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: awsclusters.%s}}", infraGroup))).To(Succeed())
			f.await("Unknown", HaveKey("Facts.Region"))
			f.Expect(f.admin.Delete(t.Context(), f.object("%s", text))).To(Succeed())
			f.await("Cluster", BeNil())
		})
	}
}

func (f *fixture) checkLookups(version string) {
	ctx := f.t.Context()
	f.Expect(f.source.APIVersion()).To(Equal("cluster.x-k8s.io/" + version))
	f.Expect(f.source.OfClassesIn(ctx, "classes")).To(ConsistOf(HaveField("NamespacedName", clusterKey())))
	f.Expect(f.source.OfClassesIn(ctx, "default")).To(BeEmpty())
	f.Expect(f.source.In(ctx, "default")).To(ConsistOf(HaveField("NamespacedName", clusterKey())))
	f.Expect(f.source.Cluster(ctx, clusterKey())).To(HaveField("Spec.InfrastructureRef.APIGroup", infraGroup))
	f.Expect(f.source.In(ctx, "classes")).To(BeEmpty())
	f.Expect(f.source.LiveCluster(ctx, clusterKey())).To(HaveField("Spec.Topology.ClassRef.Name", "k"))
	_, err := f.source.Cluster(ctx, types.NamespacedName{Namespace: "default", Name: "absent"})
	f.Expect(err).To(MatchError(apierrors.IsNotFound, "IsNotFound"))
}

func (f *fixture) addPool(version string) {
	group := "apiGroup: " + infraGroup
	if version == "v1beta1" {
		group = "apiVersion: " + infraGroup + "/v1beta2"
	}
	f.apply(`{apiVersion: cluster.x-k8s.io/%s, kind: MachinePool, metadata: {name: p, namespace: default, labels: {cluster.x-k8s.io/cluster-name: c}},
  spec: {clusterName: c, template: {spec: {clusterName: c, bootstrap: {dataSecretName: s}, infrastructureRef: {%s, kind: AWSCluster, name: c}}}}}`, version, group)
}

func TestForbiddenKindHoldsOnlyItsFacts(t *testing.T) {
	server := testenv.Start(t, testenv.CAPI("v1beta2"),
		testenv.Provider(infraGroup+"/v1beta2", "AWSCluster"), testenv.Provider(planeGroup+"/v1beta1", "RKE2ControlPlane"))
	f := newFixture(t, server.Config)
	const role = `{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: reader},
  rules: [{apiGroups: [apiextensions.k8s.io, cluster.x-k8s.io, %s], resources: ["*"], verbs: [get, list, watch]}]}`
	f.apply(role, planeGroup)
	f.apply(`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: reader},
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: reader}, subjects: [{kind: User, name: reader}]}`)
	f.apply(clusterV2)
	f.apply(awsCluster, "eu-1")
	f.apply(rke2, "spec: {}")
	limited := rest.CopyConfig(server.Config)
	limited.Impersonate.UserName = "reader"
	f.start(limited)

	f.Eventually(f.view, 10*time.Second).Should(And(HaveField("Facts.CNI", "canal"),
		HaveField("Unknown", HaveKeyWithValue("Facts.Region", ContainSubstring("get, list and watch awsclusters."+infraGroup)))))
	f.apply(role, planeGroup+", "+infraGroup)
	f.await("Facts.Region", "eu-1")
}

func TestLimitedToSomeNamespaces(t *testing.T) {
	server := testenv.Start(t, testenv.CAPI("v1beta2"), testenv.Provider(infraGroup+"/v1beta2", "AWSCluster"))
	f := newFixture(t, server.Config)
	f.start(server.Config, "other", "default")
	f.apply(clusterV2)
	f.apply(awsCluster, "eu-1")
	f.await("Facts.Region", "eu-1")
	f.await("Unknown", HaveKeyWithValue("Variables", ContainSubstring("add classes to --namespace")))
	f.apply(awsCluster, "eu-2")
	f.await("Facts.Region", "eu-2")
}

func TestNewSourceNeedsClusterAPI(t *testing.T) {
	g := NewWithT(t)
	mgr, err := ctrl.NewManager(testenv.Start(t).Config, ctrl.Options{Metrics: metrics.Options{BindAddress: "0"}})
	g.Expect(err).To(Succeed())
	g.Expect(capi.NewSource(mgr)).Error().To(MatchError(ContainSubstring("install Cluster API")))
}
