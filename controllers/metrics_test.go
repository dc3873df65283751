package controllers

import (
	"net/http"
	"net/http/httptest"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/fitout-dev/fitout/api/v1alpha1"
)

func TestMetricsOfAWait(t *testing.T) {
	g, scheme, elected := NewWithT(t), runtime.NewScheme(), make(chan struct{})
	g.Expect(v1alpha1.AddToScheme(scheme)).To(Succeed())
	close(elected)
	waiting := &v1alpha1.AddonSet{ObjectMeta: metav1.ObjectMeta{Namespace: "sets", Name: "waits"}}
	waiting.Status.Addons = []v1alpha1.EntryStatus{{Name: "cni", Waiting: &v1alpha1.RolloutWait{Reason: v1alpha1.ReasonWaitingForApproval, Wave: "prod", Clusters: 3}}}
	bad := &v1alpha1.AddonSet{ObjectMeta: metav1.ObjectMeta{Namespace: "sets", Name: "bad"}}
	bad.Spec.Rollout, bad.Status.Addons = &v1alpha1.Rollout{Windows: []v1alpha1.Window{{Schedule: "soon"}}}, []v1alpha1.EntryStatus{{Name: "cni"}}

	registry, page := prometheus.NewRegistry(), httptest.NewRecorder()
	registry.MustRegister(stateCollector{fake.NewClientBuilder().WithScheme(scheme).WithObjects(waiting, bad).Build(), elected})
	promhttp.HandlerFor(registry, promhttp.HandlerOpts{}).ServeHTTP(page, httptest.NewRequest(http.MethodGet, "/", nil))
	g.Expect(page.Body.String()).To(And(
		ContainSubstring(`fitout_rollout_waiting{addon="cni",reason="WaitingForApproval",set="sets/waits",wave="prod"} 3`),
		ContainSubstring(`fitout_entry_invalid{addon="cni",set="sets/waits"} 0`),
		ContainSubstring(`fitout_entry_invalid{addon="cni",set="sets/bad"} 1`)))
}
