package fleet

import (
	"context"
	"fmt"
	"net/http"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	fleetapi "github.com/rancher/fleet/pkg/apis/fleet.cattle.io/v1alpha1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/e2e/lab"
	"github.com/fitout-dev/fitout/internal/core/deliver"
	"github.com/fitout-dev/fitout/internal/test/fixture"
	"github.com/fitout-dev/fitout/internal/test/testenv"
)

// sharing is a manager's view of an API server that has Fleet's CRDs and none of its controllers.
type sharing struct {
	*WithT
	t      *testing.T
	server *lab.Server
	client *Client
	put    deliver.Put
	kind   Kind
}

func newSharing(t *testing.T, server *lab.Server, addon string) sharing {
	s := sharing{WithT: NewWithT(t), t: t, server: server, kind: KindBundle}
	s.SetDefaultEventuallyTimeout(30 * time.Second)
	d, releases := fixture.Rendered(t, fixture.Mirror(t, fixture.Chart{Name: "app", Files: map[string]string{"templates/m.yaml": fixture.ConfigMap("m", "a: b")}}),
		fixture.Set("{name: "+addon+"}"), fixture.Addon(addon, "steps: ["+inRepository+"]"))
	s.put = deliver.Put{Release: releases[0], Revision: d.Revision, Target: d.Target}
	var err error
	s.client, err = NewClient(server.Config)
	s.Expect(err).To(Succeed())
	ctx, cancel := context.WithCancel(t.Context())
	t.Cleanup(cancel)
	go func() { _ = s.client.Start(ctx) }()
	s.Expect(s.client.Follow(ctx, func(types.NamespacedName) {})).To(Succeed())
	s.Expect(s.client.WaitForCache(ctx)).To(Succeed())
	return s
}

func (s sharing) site(name string) *Site {
	cluster := types.NamespacedName{Namespace: "default", Name: name}
	site := &Site{
		Client: s.client, Builder: NewBuilder(), Cluster: cluster, Share: true, HelmKind: func() Kind { return s.kind },
		Registration: Registration{Registered: true, Target: StandaloneTarget(cluster, nil)},
	}
	site.Observe()
	return site
}

func (s sharing) give(cluster, value string) {
	chart := *s.put.Release.Chart
	chart.Values = map[string]any{"value": value, "gone": nil, "large": int64(1<<60 + 1)}
	put, site := s.put, s.site(cluster)
	put.Release.Chart = &chart
	built, err := site.Build(put)
	s.Expect(err).To(Succeed())
	s.Expect(site.Hand(s.t.Context(), built)).To(Succeed())
}

// stored waits until all that has been asked for a cluster is written.
func (s sharing) stored(cluster string) (found Written) {
	s.Eventually(func() bool {
		found, _ = s.site(cluster).present(s.put.Revision.Entry.Name, "s")
		return found.Shared && !found.Unwritten
	}).Should(BeTrue())
	return found
}

func (s sharing) releases(cluster string) func() []deliver.Delivered {
	return func() []deliver.Delivered { return s.site(cluster).Observe().Releases }
}

func (s sharing) withdraw(cluster string) {
	site := s.site(cluster)
	s.Expect(site.Ask(s.t.Context(), deliver.Ask{Verb: deliver.Withdraw, Release: site.Observe().Releases[0]})).To(Succeed())
}

func (s sharing) patch(w Written, subresource, patch string) {
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(GroupVersion.WithKind(string(w.Kind)))
	object.SetNamespace(w.Namespace)
	object.SetName(w.Name)
	if subresource != "" {
		s.Expect(s.server.Client.SubResource(subresource).Patch(s.t.Context(), object, client.RawPatch(types.MergePatchType, []byte(patch)))).To(Succeed())
		return
	}
	s.Expect(s.server.Client.Patch(s.t.Context(), object, client.RawPatch(types.JSONPatchType, []byte(patch)))).To(Succeed())
}

func TestSharedObjects(t *testing.T) {
	server := testenv.Start(t, testenv.Fleet())
	run := func(name, addon string, test func(sharing)) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(newSharing(t, server, addon))
		})
	}

	run("clusters fill one object after another in few writes", "many", func(s sharing) {
		for i := range groupSize + 1 {
			s.give(fmt.Sprint("many-", i), "v")
		}
		first, fiftieth, last := s.stored("many-0"), s.stored(fmt.Sprint("many-", groupSize-1)), s.stored(fmt.Sprint("many-", groupSize))
		s.Expect(fiftieth).To(And(HaveField("Name", first.Name), HaveField("Generation", BeNumerically("<", 10)), HaveField("Edited", false)))
		s.Expect(last.Name).NotTo(Equal(first.Name))
	})

	run("two managers lose none of each other's clusters", "two", func(s sharing) {
		other := newSharing(s.t, server, "two")
		for i := range 5 {
			s.give(fmt.Sprint("mine-", i), "v")
			other.give(fmt.Sprint("theirs-", i), "v")
		}
		for i := range 5 {
			s.Expect(s.stored(fmt.Sprint("theirs-", i)).Name).To(Equal(other.stored(fmt.Sprint("mine-", i)).Name))
		}
	})

	run("the serial rises only when the agent has something to do", "serial", func(s sharing) {
		var serials []int64
		for _, value := range []string{"a", "a", "b", "a"} {
			s.give("serial", value)
			serials = append(serials, s.stored("serial").Serial)
		}
		s.Expect(serials).To(Equal([]int64{1, 1, 2, 3}))
	})

	run("a value that is refused holds back no other cluster", "refused", func(s sharing) {
		s.Expect(server.Apply(s.t.Context(), "", []byte(`
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: values}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [fleet.cattle.io], apiVersions: ["*"], resources: [bundles], operations: [CREATE, UPDATE]}]
  validations: [{expression: "!object.spec.targets.exists(t, has(t.clusterSelector.matchExpressions) && '`+ClusterID(types.NamespacedName{Namespace: "default", Name: "bad"})+`' in t.clusterSelector.matchExpressions[0].values)", message: not that one}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: values}
spec: {policyName: values, validationActions: [Deny]}`))).To(Succeed())
		probe := &unstructured.Unstructured{}
		s.Expect(probe.UnmarshalJSON([]byte(`{"apiVersion": "fleet.cattle.io/v1alpha1", "kind": "Bundle",
			"metadata": {"namespace": "default", "name": "probe"}, "spec": {}}`))).To(Succeed())
		s.Eventually(func() error { return server.Client.Create(s.t.Context(), probe.DeepCopy(), client.DryRunAll) }).Should(
			MatchError(ContainSubstring("denied")), "the policy refuses a Bundle without targets too, once it is in force")
		s.give("before", "v")
		s.stored("before")
		s.give("bad", "v")
		s.give("after", "v")
		s.Expect(s.stored("after").Refused).To(BeEmpty())
		s.Eventually(func() []deliver.Delivered { return s.site("bad").Observe().Releases }).Should(
			ConsistOf(And(HaveField("Fault", deliver.NotAccepted), HaveField("Message", ContainSubstring("not that one")))))
		s.withdraw("bad")
		s.Eventually(s.releases("bad"), 5*gather).Should(BeEmpty(), "or no other content could take its place")
	})

	run("a refusal is explained, and is not held against the next value", "explained", func(s sharing) {
		s.Expect(server.Apply(s.t.Context(), "", []byte(`
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: explained}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [fleet.cattle.io], apiVersions: ["*"], resources: [bundles], operations: [CREATE, UPDATE]}]
    objectSelector: {matchLabels: {`+v1alpha1.AddonLabel+`: explained}}
  validations: [{expression: "object.spec.targets.all(t, !has(t.helm) || t.helm.values.value != 'bad')", message: not that value}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: explained}
spec: {policyName: explained, validationActions: [Deny]}`))).To(Succeed())
		probe := &unstructured.Unstructured{}
		s.Expect(probe.UnmarshalJSON([]byte(`{"apiVersion": "fleet.cattle.io/v1alpha1", "kind": "Bundle", "spec": {"targets": [{"clusterSelector": {}, "helm": {"values": {"value": "bad"}}}]},
			"metadata": {"namespace": "default", "name": "probe", "labels": {"` + v1alpha1.AddonLabel + `": "explained"}}}`))).To(Succeed())
		s.Eventually(func() error { return server.Client.Create(s.t.Context(), probe.DeepCopy(), client.DryRunAll) }).Should(MatchError(ContainSubstring("not that value")))
		refuse := func() {
			s.give("explained", "bad")
			s.Eventually(s.releases("explained"), 5*gather).Should(ConsistOf(HaveField("Message", ContainSubstring("not that value"))))
		}
		refuse()
		s.give("explained", "good")
		s.Expect(s.releases("explained")()).To(ConsistOf(HaveField("Fault", deliver.NoFault)))
		w := s.stored("explained")
		refuse()
		s.withdraw("explained")
		s.patch(w, "status", fmt.Sprintf(`{"status": {"observedGeneration": %d}}`, w.Generation+1))
		s.Eventually(s.releases("explained"), 5*gather).Should(BeEmpty())
	})

	run("a cluster can leave an object that a Policy refuses", "policy", func(s sharing) {
		s.give("policy", "v")
		s.patch(s.stored("policy"), "status", `{"status": {"conditions": [{"type": "Ready", "status": "False", "message": "serviceAccount is required by Policy"}]}}`)
		s.withdraw("policy")
		s.Eventually(s.releases("policy"), 5*gather).Should(BeEmpty())
	})

	run("and a refused HelmOp, whose Bundle Fleet leaves as it was", "chart", func(s sharing) {
		if !s.client.Serves(KindHelmOp) {
			s.Expect(server.Apply(s.t.Context(), "", []byte(`
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: helmops.fleet.cattle.io}
spec:
  group: fleet.cattle.io
  scope: Namespaced
  names: {kind: HelmOp, plural: helmops}
  versions: [{name: v1alpha1, served: true, storage: true, subresources: {status: {}}, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]`))).To(Succeed())
			s.Eventually(s.client.groups.objects[KindHelmOp].served.Load).Should(BeTrue())
		}
		s.kind = KindHelmOp
		s.give("goes", "v")
		s.give("stays", "v")
		goes, stays := s.stored("goes"), s.stored("stays")
		text, err := s.client.groups.objects[KindHelmOp].request(http.MethodGet, goes.Namespace).Name(goes.Name).DoRaw(s.t.Context())
		s.Expect(err).To(Succeed())
		derived := parse[Object](text)
		derived.Kind, derived.ResourceVersion, derived.ManagedFields, derived.Labels[fleetapi.HelmAppLabel] = string(KindBundle), "", nil, goes.Name
		s.Expect(s.client.groups.objects[KindBundle].create(s.t.Context(), derived)).To(Succeed())
		s.patch(goes, "status", `{"status": {"conditions": [{"type": "Accepted", "status": "False", "message": "disallowed helm repo x"}]}}`)
		s.withdraw("goes")
		s.Eventually(func() map[string]bool {
			bundle, _ := s.client.groups.objects[KindBundle].get(goes.Namespace, goes.Name)
			return bundle.targeted
		}, 5*gather).Should(Equal(map[string]bool{stays.Label: true}))
		s.patch(Written{Kind: KindBundle, Namespace: goes.Namespace, Name: goes.Name}, "status", `{"status": {"observedGeneration": 2}}`)
		s.Eventually(s.releases("goes")).Should(BeEmpty())
	})

	run("the last cluster does not wait for Fleet to delete the object", "last", func(s sharing) {
		s.give("last", "v")
		w := s.stored("last")
		s.patch(w, "", `[{"op": "add", "path": "/metadata/finalizers", "value": ["fleet.cattle.io/bundle-finalizer"]}]`)
		site := s.site("last")
		site.Registration.Target.Shard = "another"
		s.Expect(site.Ask(s.t.Context(), deliver.Ask{Verb: deliver.Withdraw, Release: site.Observe().Releases[0]})).To(Succeed())
		s.Eventually(func() bool { g, _ := s.client.groups.byName(w.Namespace, w.Name); return g.Deleting }).Should(BeTrue())
		s.Consistently(s.releases("last"), gather).Should(BeEmpty())
	})

	run("an entry that is lost never comes back empty", "lost", func(s sharing) {
		s.give("lost", "v")
		s.patch(s.stored("lost"), "", `[{"op": "replace", "path": "/spec/targets/0/name", "value": "other"}]`)
		s.Eventually(func() bool { return s.stored("lost").Edited }).Should(BeTrue())
		w := s.stored("lost")
		for _, verb := range []deliver.Verb{deliver.Pause, deliver.Repair} {
			site := s.site("lost")
			s.Expect(site.Ask(s.t.Context(), deliver.Ask{Verb: verb, Release: site.Observe().Releases[0]})).To(Succeed())
			s.Eventually(func() bool { return s.client.groups.isEdited(w.groupKey(), w.Cluster) }).Should(BeFalse())
		}
		stored, _ := s.client.groups.byName(w.Namespace, w.Name)
		s.Expect(stored.targeted).To(HaveKeyWithValue(w.Label, false), "it has neither values nor keepResources")
	})

	run("an edit by hand shows, and is taken back", "edited", func(s sharing) {
		s.give("edited", "v")
		for _, edit := range []string{
			`{"op": "replace", "path": "/spec/targets/0/helm/values/value", "value": "other"}`,
			`{"op": "add", "path": "/spec/targets/-", "value": {"clusterSelector": {}}}`,
			`{"op": "replace", "path": "/spec/helm/releaseName", "value": "other"}`,
			`{"op": "add", "path": "/spec/targets/0/clusterSelector/matchExpressions/0/values/-", "value": "stranger"}`,
			`{"op": "replace", "path": "/spec/targets/0/clusterSelector", "value": {}}`,
			`{"op": "add", "path": "/spec/paused", "value": true}`,
			`{"op": "add", "path": "/spec/helm/values", "value": {"for": "all"}}`,
		} {
			s.patch(s.stored("edited"), "", "["+edit+"]")
			s.Eventually(func() bool { return s.stored("edited").Edited }).Should(BeTrue(), edit)
			s.give("edited", "v")
			s.Expect(s.stored("edited").Edited).To(BeFalse(), edit)
		}
	})

	run("a cluster has left only once Fleet has seen that", "leaves", func(s sharing) {
		s.give("leaves", "v")
		w := s.stored("leaves")
		s.Expect(s.client.Delete(s.t.Context(), w)).To(Succeed())
		releases := s.releases("leaves")
		s.Consistently(releases, 2*gather).Should(ConsistOf(HaveField("Going", true)))
		s.patch(w, "status", fmt.Sprintf(`{"status": {"observedGeneration": %d}}`, w.Generation+1))
		s.Eventually(releases).Should(BeEmpty())
		s.Eventually(func() bool { _, exists := s.client.groups.byName(w.Namespace, w.Name); return exists }).Should(BeFalse(), "no object is left without targets")
	})
}
