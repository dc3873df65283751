package clusteraddons

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/controllers/internal/shared"
)

func TestALastGoodRevisionWakesOnlyTheUnready(t *testing.T) {
	status := func(revision, lastGood string) *v1alpha1.AddonSetStatus {
		return &v1alpha1.AddonSetStatus{Addons: []v1alpha1.EntryStatus{{Name: "app", Revision: revision, LastGoodRevision: lastGood}}}
	}
	if wanted(status("b", "a")) != wanted(status("b", "b")) || wanted(status("a", "a")) == wanted(status("b", "a")) {
		t.Error("only a new revision should wake all clusters")
	}
	scheme := runtime.NewScheme()
	if err := v1alpha1.AddToScheme(scheme); err != nil {
		t.Fatal(err)
	}
	cache := fake.NewClientBuilder().WithScheme(scheme).WithIndex(&v1alpha1.ClusterAddons{}, shared.BySet, shared.SetsOf)
	for name, ready := range map[string]metav1.ConditionStatus{"ready": metav1.ConditionTrue, "installing": metav1.ConditionFalse} {
		cache.WithObjects(&v1alpha1.ClusterAddons{
			ObjectMeta: metav1.ObjectMeta{Namespace: "prod", Name: name},
			Status:     v1alpha1.ClusterAddonsStatus{Sets: []string{"prod/base"}, Conditions: []metav1.Condition{{Type: v1alpha1.ConditionReady, Status: ready}}},
		})
	}
	r := &Reconciler{Client: cache.Build()}
	if woken := r.unreadyIn(t.Context(), &v1alpha1.AddonSet{ObjectMeta: metav1.ObjectMeta{Namespace: "prod", Name: "base"}}); len(woken) != 1 || woken[0].Name != "installing" {
		t.Errorf("it wakes %v", woken)
	}
}
