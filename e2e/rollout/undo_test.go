//go:build e2e

package rollout

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/e2e/rig"
)

// user has one of the chart's roles in one namespace, and no other right.
type user struct {
	kubeconfig string
	client     client.Client
}

func (w world) userWith(role, namespace string) user {
	w.T.Helper()
	w.Apply(namespace, fmt.Sprintf(`{apiVersion: v1, kind: ServiceAccount, metadata: {name: %[1]s}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: %[1]s}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: %[1]s}
subjects: [{kind: ServiceAccount, name: %[1]s, namespace: %[2]s}]`, role, namespace))
	path, err := w.Management.ServiceAccountKubeconfig(w.T.Context(), namespace, role)
	w.Must(err)
	config, err := clientcmd.BuildConfigFromFlags("", path)
	w.Must(err)
	c, err := client.New(config, client.Options{Scheme: w.Management.Client.Scheme()})
	w.Must(err)
	w.Eventually(role+" to take effect", func(ctx context.Context) error {
		return c.List(ctx, &v1alpha1.AddonSetList{}, client.InNamespace(namespace))
	})
	return user{path, c}
}

// twoRevisions rolls a set's add-on out to one cluster, and then a change of it.
func (w world) twoRevisions(set, cluster, clusters string) (first, second string) {
	w.T.Helper()
	name := rig.Key(set).Name
	w.addSimulated(rig.Cluster{Key: cluster, Class: rig.Key(set).Namespace + "/own"})
	w.Apply(rig.Key(set).Namespace, addon(name, "", workload("Deployment", name))+addonSet(name, clusters, "addons: [{name: "+name+"}]"))
	first = w.awaitComplete(set, 1).Revision
	w.setImage(set, name, "two")
	return first, w.awaitComplete(set, 1).Revision
}

func undoByTenant(t *testing.T, w world) {
	const set, cluster = "team/undone", "team/one"
	first, second := w.twoRevisions(set, cluster, everyCluster)
	editor, viewer := w.userWith("fitout-edit", "team"), w.userWith("fitout-view", "team")
	if err := editor.client.Update(t.Context(), w.Record(cluster)); !apierrors.IsForbidden(err) {
		t.Fatalf("the editor's write of a ClusterAddons must be forbidden, got %v", err)
	}
	if refused := w.Fitout("", "rollout", "undo", set, "--kubeconfig", viewer.kubeconfig); refused.Code != 2 || !strings.Contains(refused.Stderr, "forbidden") {
		t.Errorf("a viewer's undo: %+v", refused)
	}

	t.Log("an annotation that names another namespace's revision changes nothing")
	w.Apply("elsewhere", addon("undone", "", object("ConfigMap", "default/theirs"))+addonSet("undone", everyCluster, "addons: [{name: undone}]"))
	foreign := w.awaitEntry("elsewhere/undone", "resolved", func(s v1alpha1.EntryStatus) bool { return s.Revision != "" }).Revision
	w.Must(editor.client.Patch(t.Context(), setObject(set), client.RawPatch(types.MergePatchType,
		fmt.Appendf(nil, `{"metadata":{"annotations":{%q:"undone=%s@%s"}}}`, v1alpha1.UndoAnnotation, foreign, time.Now().Format(time.RFC3339)))))
	w.awaitEntry(set, "answered", func(s v1alpha1.EntryStatus) bool {
		return s.Undo != nil && strings.Contains(s.Undo.Ignored, "present revision") && s.Phase == v1alpha1.RolloutComplete
	})
	w.Must(w.deployedTo(second, 1)(t.Context()))

	if said := w.rollout(0, "undo", set, "--kubeconfig", editor.kubeconfig); !strings.Contains(said, "from revision "+second+" to "+first) {
		t.Errorf("undo says: %s", said)
	}
	w.awaitPhase(set, v1alpha1.RolloutRolledBack)
	w.Eventually("the first revision", w.deployedTo(first, 1))

	t.Log("the annotation stays through a resume, and through the loss of the status in a move")
	w.rollout(0, "resume", set, "--kubeconfig", editor.kubeconfig)
	w.awaitComplete(set, 1)
	w.Must(w.Management.Client.Status().Patch(t.Context(), setObject(set), client.RawPatch(types.MergePatchType, []byte(`{"status":{"addons":null}}`))))
	w.Patch(w.Management, setObject(set), fmt.Sprintf(`{"metadata":{"annotations":{%q:null}}}`, v1alpha1.ResumeAnnotation))
	w.awaitEntry(set, "answered again", func(s v1alpha1.EntryStatus) bool {
		return s.Undo != nil && strings.Contains(s.Undo.Ignored, "from before")
	})
	w.awaitComplete(set, 1)
	w.Must(w.deployedTo(second, 1)(t.Context()))
}

// undoByClassOwner is by someone who may not read the clusters that the set reaches.
func undoByClassOwner(_ *testing.T, w world) {
	const set = "owners/lent"
	first, _ := w.twoRevisions(set, "borrowers/one", "clusters: {classes: [{name: own}]}")
	w.rollout(0, "undo", set, "--kubeconfig", w.userWith("fitout-edit", "owners").kubeconfig)
	w.awaitPhase(set, v1alpha1.RolloutRolledBack)
	w.Eventually("the first revision", w.deployedTo(first, 1))
}
