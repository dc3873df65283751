//go:build e2e

package rollout

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/e2e/lab"
	"github.com/fitout-dev/fitout/e2e/rig"
)

// TestAccidents takes each way in which something could be deleted by accident through the real agent and Helm.
// It has a lab of its own, because it deletes the cluster's record and takes rights from the manager.
func TestAccidents(t *testing.T) {
	w := world{Rig: rig.Start(t, rig.Options{})}
	w.real = w.NewWorkload(lab.WorkloadOptions{Name: "eu-1", Controllers: true})
	w.real.SetHealth(byImage)
	w.AddCluster(rig.Cluster{Key: eu, Labels: map[string]string{"size": "large"}}, w.real)
	w.Apply("prod", addon("anchor", "", workload("Deployment", "anchor"))+addonSet("anchor", everyCluster, "addons: [{name: anchor, removalPolicy: Uninstall}]"))
	w.Must(w.real.StartAgent(t.Context()))
	w.together(t, steps{
		"a Namespace that is in use":      namespaceInUse,
		"a rollback of an adopted object": rollbackOfAdopted,
		"a lost record":                   installGuarded,
	})
	w.together(t, steps{"the record is deleted, and then prune is given": lostRecord})
	w.together(t, steps{"an uninstall is called off": calledOff})
	w.together(t, steps{"every pass fails": failingPasses})
}

func (w world) createByHand(manifests ...string) {
	w.T.Helper()
	w.Must(w.real.Apply(w.T.Context(), "default", []byte(strings.Join(manifests, "\n---\n"))))
}

func namespaceInUse(t *testing.T, w world) {
	w.Apply("prod", addon("landlord", "", object("Namespace", "flats"), object("Namespace", "stores"), object("Namespace", "vacant"), object("ConfigMap", "flats/landlord"))+
		addon("tenant", "dependsOn: [landlord]", object("ConfigMap", "flats/tenant"))+
		addonSet("landlord", everyCluster, "addons: [{name: landlord, removalPolicy: Uninstall}, {name: tenant}]"))
	w.AwaitState(eu, v1alpha1.StateReady, "landlord", "tenant")
	w.createByHand(object("PersistentVolumeClaim", "stores/data") + "\nspec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}")
	uids := only(w.UIDsOf(w.real, eu, "landlord", "tenant"), "flats", "stores", "tenant")

	w.Apply("prod", addon("tenant", "", object("ConfigMap", "flats/tenant")))
	w.editSet("prod/landlord", `{"addons":[{"name":"tenant"}]}`)
	status := w.AwaitReason(eu, "landlord", v1alpha1.ReasonNamespaceInUse)
	for _, cause := range []string{"flats stays, because it holds the add-on tenant", "stores stays, because it holds PersistentVolumeClaim data"} {
		if !strings.Contains(status.Message, cause) {
			t.Errorf("the status lacks %q: %s", cause, status.Message)
		}
	}
	w.AwaitGone(w.real.Server, rig.Object("v1", "ConfigMap", "flats/landlord"))
	w.AwaitGone(w.real.Server, rig.Object("v1", "Namespace", "vacant"))
	w.SameUIDs(w.real, uids)

	t.Log("empty one of them")
	claim := w.Get(w.real.Server, "v1", "PersistentVolumeClaim", "stores/data")
	if claim.GetDeletionTimestamp() != nil {
		t.Fatal("the user's claim is being deleted")
	}
	w.Must(w.real.Client.Delete(t.Context(), claim))
	w.Patch(w.real.Server, claim, `{"metadata":{"finalizers":null}}`) // the lab runs no volume controller
	w.AwaitGone(w.real.Server, rig.Object("v1", "Namespace", "stores"))
	w.SameUIDs(w.real, only(uids, "flats", "tenant"))
}

func rollbackOfAdopted(t *testing.T, w world) {
	const policy = "rollout: {timeout: 20s, onFailure: Rollback}"
	grower := func(entry string, more ...string) {
		w.Apply("prod", addon("grower", "", append(more, workload("Deployment", "grower"))...)+addonSet("grower", everyCluster, policy, "addons: [{name: grower, "+entry+"}]"))
	}
	grower("")
	w.awaitComplete("prod/grower", 1)
	w.createByHand(object("ConfigMap", "default/theirs"))
	theirs := w.Get(w.real.Server, "v1", "ConfigMap", "default/theirs")

	// The set is paused meanwhile, so that the Addon and the entry make one change.
	w.editSet("prod/grower", `{"paused":true}`)
	w.AwaitState(eu, v1alpha1.StatePaused, "grower")
	grower("adopt: true, values: {image: broken}", object("ConfigMap", "default/theirs"), object("ConfigMap", "default/brought"))
	w.editSet("prod/grower", `{"paused":false}`)
	brought := rig.Object("v1", "ConfigMap", "default/brought")
	w.Eventually("the change to arrive", w.hasField(brought, "kind", `"ConfigMap"`))
	w.AwaitReason(eu, "grower", v1alpha1.ReasonRolloutHalted)
	w.Eventually("the rollback", w.runs("grower", "one"))
	w.AwaitGone(w.real.Server, brought)
	if now := w.Get(w.real.Server, "v1", "ConfigMap", "default/theirs"); now.GetUID() != theirs.GetUID() {
		t.Error("the user's ConfigMap was deleted and made anew")
	}
}

// guarded is a set whose add-ons each refuse one kind of change.
func guarded(seedImage string, prune bool) string {
	return addonSet("guarded", everyCluster, "rollout: {timeout: 1h}",
		fmt.Sprintf("addons: [{name: network}, {name: sized, prune: %t}, {name: seed, syncPolicy: Once, values: {image: %s}}]", prune, seedImage))
}

func installGuarded(_ *testing.T, w world) {
	w.Apply("prod", addon("network", "role: cni", object("ConfigMap", "default/pool")+"\ndata: {cidr: '{{ first .Facts.PodCIDRs }}'}")+
		addon("sized", "bootstrap: true", object("ConfigMap", "default/sized"), `{{ if eq .Cluster.metadata.labels.size "large" }}`, workload("Deployment", "typha"), "{{ end }}")+
		addon("seed", "", workload("Deployment", "seed"))+guarded("one", false))
	w.AwaitState(eu, v1alpha1.StateReady, "network", "sized", "seed")
}

func lostRecord(t *testing.T, w world) {
	uids := w.UIDsOf(w.real, eu, "anchor", "grower", "network", "sized", "seed")
	w.Patch(w.Management, rig.Object("cluster.x-k8s.io/v1beta2", "Cluster", eu),
		`{"metadata":{"labels":{"size":"small"}},"spec":{"clusterNetwork":{"pods":{"cidrBlocks":["10.9.0.0/16"]}}}}`)
	w.Apply("prod", guarded("two", false))
	held := func() {
		w.AwaitReason(eu, "network", v1alpha1.ReasonConsentNeeded)
		w.AwaitReason(eu, "sized", v1alpha1.ReasonConsentNeeded)
		w.AwaitState(eu, v1alpha1.StateReady, "anchor", "seed")
		w.Consistently("the pod CIDR", 3*time.Second, w.hasField(rig.Object("v1", "ConfigMap", "default/pool"), "data.cidr", `"192.168.0.0/16"`))
		w.Consistently("the add-on that is applied once", 3*time.Second, w.runs("seed", "one"))
		w.SameUIDs(w.real, uids)
	}
	held()
	w.Must(w.Management.Client.Delete(t.Context(), w.Record(eu)))
	held()

	t.Log("diff shows what prune: true deletes")
	file := strings.Replace(guarded("two", true), "{name: guarded}", "{name: guarded, namespace: prod}", 1)
	if out := w.Fitout(file, "diff", "--live", "--addon", "sized", "--to", "-"); out.Code != 1 || !strings.Contains(out.Stdout, "- Deployment default/typha") {
		t.Errorf("diff does not show the deletion: %+v", out)
	}
	w.Apply("prod", guarded("two", true))
	w.AwaitGone(w.real.Server, deployment("typha"))
	w.SameUIDs(w.real, only(uids, "anchor", "grower", "pool", "sized", "seed"))
}

func calledOff(t *testing.T, w world) {
	uids := w.UIDsOf(w.real, eu, "anchor")
	w.real.StopAgent()
	w.editSet("prod/anchor", `{"addons":[]}`)
	w.AwaitAddon(eu, "anchor", "handed to Fleet to uninstall", func(s v1alpha1.AddonStatus) bool { return strings.Contains(s.Message, "waits for Fleet to let go") })
	w.editSet("prod/anchor", `{"addons":[{"name":"anchor","removalPolicy":"Uninstall"}]}`)
	w.AwaitAddon(eu, "anchor", "wanted again", func(s v1alpha1.AddonStatus) bool { return strings.Contains(s.Message, "called off") })
	w.Must(w.real.StartAgent(t.Context()))
	w.AwaitState(eu, v1alpha1.StateReady, "anchor")
	w.Consistently("its Deployment", 5*time.Second, w.runs("anchor", "one"))
	w.SameUIDs(w.real, uids)
}

func failingPasses(t *testing.T, w world) {
	var roles rbacv1.ClusterRoleList
	w.Must(w.Management.Client.List(t.Context(), &roles))
	for _, role := range roles.Items {
		for i, rule := range role.Rules {
			if strings.HasPrefix(role.Name, "fitout") && slices.Contains(rule.Resources, "secrets") {
				role.Rules[i].Verbs = slices.DeleteFunc(rule.Verbs, func(verb string) bool { return verb == "get" })
				w.Must(w.Management.Client.Update(t.Context(), &role))
			}
		}
	}
	// The manager reads a Secret again only when it has changed.
	w.Eventually("the manager to read the kubeconfig in vain", func(context.Context) error {
		w.Patch(w.Management, rig.Object("v1", "Secret", eu+"-kubeconfig"), fmt.Sprintf(`{"metadata":{"annotations":{"rotated":%q}}}`, time.Now()))
		if s := w.Record(eu).Status.Addon("anchor"); s.State != v1alpha1.StateUnknown {
			return fmt.Errorf("anchor is %s", s.State)
		}
		return nil
	})
	if out := w.Fitout("", "status", eu); out.Code != 1 || !strings.Contains(out.Stdout, "forbidden") {
		t.Errorf("status does not give the error: %+v", out)
	}
}
