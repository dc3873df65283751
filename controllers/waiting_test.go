package controllers_test

import (
	"fmt"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/kube/steer"
)

// waits takes a change past a bad window, to an approval, to a closed window, and by a label into a wave that has none.
func waits(w *world, ns string) {
	ctx, c, key := w.t.Context(), w.management.Client, types.NamespacedName{Namespace: ns, Name: "web"}
	set, record := &v1alpha1.AddonSet{}, &v1alpha1.ClusterAddons{ObjectMeta: metav1.ObjectMeta{Namespace: ns, Name: "a"}}
	patch := func(object client.Object, kind types.PatchType, format string, args ...any) {
		w.Expect(c.Patch(ctx, object, client.RawPatch(kind, fmt.Appendf(nil, format, args...)))).To(Succeed())
	}
	announced := func(reason, message string) {
		w.t.Helper()
		w.Eventually(func() (*metav1.Condition, error) {
			err := c.Get(ctx, key, set)
			return meta.FindStatusCondition(set.Status.Conditions, v1alpha1.ConditionReady), err
		}).Should(says(reason, message))
		w.Eventually(func() ([]corev1.Event, error) {
			var events corev1.EventList
			err := c.List(ctx, &events, client.InNamespace(ns))
			return events.Items, err
		}).Should(ContainElement(says(reason, message)))
	}
	w.addCluster(ns, "a")
	w.give(ns, "web", "", configMap("web", "a: b"), "")
	w.status(ns, "a", "web").Should(HaveField("Target", Not(BeEmpty())))
	patch(record, types.JSONPatchType, `[{"op": "add", "path": "/spec/addons/0/installed", "value": true}]`) // no agent will make it so
	w.Expect(c.Get(ctx, key, set)).To(Succeed())

	opens := time.Now().UTC().Truncate(time.Hour).Add(12 * time.Hour)
	const policy = `{"spec": {"rollout": {"windows": [{"schedule": "0 %d * * *", "duration": "1h", "timeZone": %q}], "waves": [
		{"name": "dev", "selector": {"matchLabels": {"env": "dev"}}, "windows": []}, {"name": "prod", "selector": {}, "approval": "Manual"}]}}}`
	patch(set, types.MergePatchType, policy, opens.Hour(), "Local")
	announced(v1alpha1.ReasonInvalidWindow, "spec.rollout.windows[0].timeZone")

	patch(set, types.MergePatchType, policy, opens.Hour(), "UTC")
	patch(set, types.JSONPatchType, `[{"op": "add", "path": "/spec/addons/0/values", "value": {"new": true}}]`)
	announced(v1alpha1.ReasonWaitingForApproval, "fitout rollout approve waits/web --addon web --wave prod")
	w.Expect(steer.Set{Client: c, Key: key}.Approve(ctx, steer.Approval{})).To(ConsistOf(ContainSubstring("approved for wave prod")))
	announced(v1alpha1.ReasonWaitingForWindow, opens.Format(time.RFC3339))

	// The set must be asleep, or some earlier cause of a pass would do the label's work.
	w.Consistently(func() (string, error) { err := c.Get(ctx, key, set); return set.Status.Addons[0].Waiting.Reason, err }, "16s", "1s").Should(Equal(v1alpha1.ReasonWaitingForWindow))
	patch(&clusterv1.Cluster{ObjectMeta: metav1.ObjectMeta{Namespace: ns, Name: "a"}}, types.MergePatchType, `{"metadata": {"labels": {"env": "dev"}}}`)
	w.Eventually(func() (string, error) {
		err := c.Get(ctx, client.ObjectKeyFromObject(record), record)
		return record.Spec.Addons[0].Revision, err
	}).Should(Equal(set.Status.Addons[0].Revision))
}
