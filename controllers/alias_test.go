package controllers_test

import (
	"cmp"
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/controllers"
	"github.com/fitout-dev/fitout/internal/kube/steer"
)

func TestNamesThatTheCatalogShares(t *testing.T) {
	w := newWorld(t, "v1beta2")
	w.start(controllers.Options{})
	addonNamed := func(namespace, name string) *v1alpha1.Addon {
		return &v1alpha1.Addon{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
	}

	t.Run("an alias with no built-in for the cluster counts as ready", func(t *testing.T) {
		w := w.in(t)
		w.addCluster("plain", "c")
		w.apply(w.management, "plain", "{apiVersion: %s, kind: AddonSet, metadata: {name: all}, spec: {clusters: {selector: {}}, addons: [{name: cloud-storage}]}}", v1alpha1.GroupVersion)
		w.status("plain", "c", v1alpha1.CloudStorage).Should(says(v1alpha1.ReasonSkipped, "infrastructure is not given"))
		key := types.NamespacedName{Namespace: "plain", Name: "all"}
		w.Eventually(func() (v1alpha1.AddonSetStatus, error) {
			var set v1alpha1.AddonSet
			err := w.management.Client.Get(t.Context(), key, &set)
			return set.Status, err
		}).Should(And(HaveField("ReadyClusters", BeEquivalentTo(1)), HaveField("Addons", HaveEach(HaveField("Alias", v1alpha1.CloudStorage)))))

		all, one := steer.Set{Client: w.management.Client, Key: key, Addon: v1alpha1.CloudStorage}, steer.Set{Client: w.management.Client, Key: key, Addon: "aws-ebs-csi"}
		w.Expect(all.Pause(t.Context())).NotTo(BeEmpty())
		w.Expect(one.Resume(t.Context())).NotTo(BeEmpty())
		report, err := all.Status(t.Context())
		w.Expect(err).To(Succeed())
		w.Expect(report.Complete()).To(BeTrue())
		w.Expect(len(report.Addons)).To(BeNumerically(">", 1))
		for _, addon := range report.Addons {
			w.Expect(addon.Held).To(Equal(addon.Name != "aws-ebs-csi"), addon.Name)
		}
	})

	t.Run("a set follows an Addon behind its alias, and that Addon's sources", func(t *testing.T) {
		w := w.in(t)
		w.apply(w.management, "behind", "{apiVersion: %s, kind: AddonSet, metadata: {name: all}, spec: {clusters: {selector: {}}, addons: [{name: cloud-controller}]}}", v1alpha1.GroupVersion)
		entry := func() (*v1alpha1.EntryStatus, error) {
			var set v1alpha1.AddonSet
			err := w.management.Client.Get(t.Context(), types.NamespacedName{Namespace: "behind", Name: "all"}, &set)
			return cmp.Or(set.Status.Addon("aws-ccm"), &v1alpha1.EntryStatus{}), err
		}
		w.Eventually(entry).ShouldNot(HaveField("Revision", ""))
		w.apply(w.management, "behind", "{apiVersion: %s, kind: Addon, metadata: {name: aws-ccm}, spec: {steps: [{name: main, manifests: [{configMap: mine}]}]}}", v1alpha1.GroupVersion)
		w.Eventually(entry).Should(HaveField("Error", ContainSubstring("mine")))
		w.apply(w.management, "behind", "{apiVersion: v1, kind: ConfigMap, metadata: {name: mine}, data: {a.yaml: %q}}", configMap("ccm", "a: b"))
		w.Eventually(entry).Should(HaveField("Error", ""))
	})

	t.Run("a user's Addon wins over an alias, and its loss holds the cluster", func(t *testing.T) {
		w := w.in(t)
		w.addCluster("own", "c")
		w.give("own", v1alpha1.CloudController, "", configMap("ccm", "a: b"), "removalPolicy: Uninstall")
		w.status("own", "c", v1alpha1.CloudController).Should(HaveField("Reason", v1alpha1.ReasonWaitingForAgent))
		w.Expect(w.management.Client.Delete(t.Context(), addonNamed("own", v1alpha1.CloudController))).To(Succeed())
		w.status("own", "c", v1alpha1.CloudController).Should(And(says(v1alpha1.ReasonInvalidEntry, "which is gone"), HaveField("Queued", BeNil())))
		w.Expect(w.bundles("own")).To(HaveLen(1))
	})

	t.Run("a built-in takes a deleted Addon's place once that is accepted", func(t *testing.T) {
		w := w.in(t)
		w.addCluster("gone", "c")
		w.give("gone", "hcloud-csi", "", configMap("csi", "a: b"), "")
		w.status("gone", "c", "hcloud-csi").Should(HaveField("Reason", v1alpha1.ReasonWaitingForAgent))
		w.Expect(w.management.Client.Delete(t.Context(), addonNamed("gone", "hcloud-csi"))).To(Succeed())
		w.status("gone", "c", "hcloud-csi").Should(says(v1alpha1.ReasonInvalidEntry, "fitout rollout accept"))
		set := steer.Set{Client: w.management.Client, Key: types.NamespacedName{Namespace: "gone", Name: "hcloud-csi"}}
		w.Expect(set.Accept(t.Context())).To(ConsistOf(HavePrefix("hcloud-csi: accepted")))
		w.status("gone", "c", "hcloud-csi").Should(HaveField("Reason", v1alpha1.ReasonSkipped))
	})
}
