//go:build e2e

package rollout

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/e2e/rig"
	"github.com/fitout-dev/fitout/internal/core/revision"
)

func noPods(t *testing.T, w world) {
	w.Apply("prod", addon("nodes", "bootstrap: true", workload("DaemonSet", "nodes"))+
		addonSet("nodes", everyCluster, "addons: [{name: nodes, values: {image: nowhere}}]"))
	status := w.AwaitAddon(eu, "nodes", "without pods", func(s v1alpha1.AddonStatus) bool { return strings.Contains(s.Message, "wants no pods") })
	if status.State != v1alpha1.StateWaiting || status.Steps[0].State != v1alpha1.StateReady {
		t.Errorf("want it waiting although Fleet calls it ready: %+v", status)
	}
	w.setImage("prod/nodes", "nodes", "one")
	w.awaitComplete("prod/nodes", 1)
}

func (w world) condition(cluster, conditionType string, want metav1.ConditionStatus) metav1.Condition {
	w.T.Helper()
	found := meta.FindStatusCondition(w.Record(cluster).Status.Conditions, conditionType)
	if found == nil || found.Status != want {
		w.T.Fatalf("%s of %s: want %s, got %+v", conditionType, cluster, want, found)
	}
	return *found
}

func silentAgent(t *testing.T, w world) {
	const cluster, set = "silent/one", "silent/quiet"
	w.addSimulated(rig.Cluster{Key: cluster})
	w.Apply("silent", addon("quiet", "", workload("Deployment", "quiet"))+addonSet("quiet", everyCluster, "addons: [{name: quiet}]"))
	before := w.awaitComplete(set, 1).Revision
	w.silenced.Store(true)
	since := w.SetLastSeen(cluster, time.Now().Add(-2*time.Hour))
	if status := w.AwaitReason(cluster, "quiet", v1alpha1.ReasonAgentSilent); status.State != v1alpha1.StateUnknown || !strings.Contains(status.Message, since) {
		t.Errorf("want Unknown since %s: %+v", since, status)
	}
	w.condition(cluster, v1alpha1.ConditionReady, metav1.ConditionUnknown)

	w.setImage(set, "quiet", "two")
	w.awaitEntry(set, "left for later", func(s v1alpha1.EntryStatus) bool { return s.Phase == v1alpha1.RolloutComplete && s.Queued == 1 })
	if got := w.Record(cluster).Spec.Addon("quiet").Revision; got != before {
		t.Errorf("a silent cluster was moved to %s", got)
	}
	w.silenced.Store(false)
	w.SetLastSeen(cluster, time.Now())
	w.awaitComplete(set, 1)
}

func failedFirstInstall(t *testing.T, w world) {
	const cluster, set = "first/one", "first/fresh"
	w.addSimulated(rig.Cluster{Key: cluster})
	w.Apply("first", addon("fresh", "", `{{ if eq .Values.image "one" }}{{ fail "no such image" }}{{ end }}`, workload("Deployment", "fresh"))+
		addonSet("fresh", everyCluster, "addons: [{name: fresh}]"))
	entry := w.awaitEntry(set, "failing", func(s v1alpha1.EntryStatus) bool { return strings.Contains(s.Message, "no such image") })
	if report := w.rollout(1, "status", set); entry.LastGoodRevision != "" || entry.Phase != v1alpha1.RolloutInstalling || !strings.Contains(report, cluster) {
		t.Errorf("a failed first install is called good: %+v\n%s", entry, report)
	}
	w.setImage(set, "fresh", "two")
	w.awaitComplete(set, 1)
	w.rollout(0, "status", set)
}

func kubernetesUpgrade(t *testing.T, w world) {
	const cluster, set = "upgrade/one", "upgrade/tied"
	w.addSimulated(rig.Cluster{Key: cluster, Version: "v1.33.1"})
	w.Apply("upgrade", addon("tied", `versions: [{version: v2.0.0, kubernetes: ">=1.34 <1.35"}, {version: v1.0.0, kubernetes: ">=1.33 <1.34"}]`,
		workload("Deployment", "tied"))+addonSet("tied", everyCluster, "addons: [{name: tied}]"))
	before := w.awaitComplete(set, 1).Revision
	w.condition(cluster, v1alpha1.ConditionUpgradeable, metav1.ConditionTrue)

	w.rollout(0, "pause", set)
	w.setImage(set, "tied", "two")
	w.AwaitReason(cluster, "tied", v1alpha1.ReasonQueued)
	w.AddCluster(rig.Cluster{Key: cluster, Version: "v1.34.3"}, nil)
	w.AwaitAddon(cluster, "tied", "running v2.0.0", func(s v1alpha1.AddonStatus) bool { return s.Version == "v2.0.0" && s.Health == v1alpha1.StateReady })
	if got := w.Record(cluster).Spec.Addon("tied").Revision; got != before {
		t.Errorf("the upgrade took the queued revision %s along", got)
	}
	if message := w.condition(cluster, v1alpha1.ConditionUpgradeable, metav1.ConditionFalse).Message; !strings.Contains(message, "tied") {
		t.Errorf("Upgradeable does not name the add-on: %s", message)
	}
}

// changedBuiltin leaves a set as an earlier fitout, with another form of the built-in, would have.
func changedBuiltin(t *testing.T, w world) {
	const set, name = "builtin/storage", "aws-ebs-csi"
	w.Apply("builtin", addonSet("storage", everyCluster, "addons: [{name: "+name+"}]"))
	carried := w.awaitPhase(set, v1alpha1.RolloutComplete).Revision
	rev, err := revision.Decode("builtin", carried, func(secretName string) (map[string][]byte, error) {
		var secret corev1.Secret
		err := w.Management.Client.Get(t.Context(), rig.Key("builtin/"+secretName), &secret)
		return secret.Data, err
	})
	w.Must(err)
	content := rev.Content
	content.Builtin, content.Addon.Description = name+"@earlier", "An earlier form"
	earlier, err := revision.New("builtin", content)
	w.Must(err)
	parts, err := revision.Encode(earlier)
	w.Must(err)
	for _, part := range parts {
		w.Must(w.Management.Client.Create(t.Context(), part))
	}
	patch := fmt.Appendf(nil, `{"status":{"addons":[{"name":%q,"revision":%[2]q,"lastGoodRevision":%[2]q}]}}`, name, earlier.Name)
	w.Must(w.Management.Client.Status().Patch(t.Context(), setObject(set), client.RawPatch(types.MergePatchType, patch)))
	w.editSet(set, `{"rollout":{"soak":"1s"}}`)

	offered := w.awaitEntry(set, "offered", func(s v1alpha1.EntryStatus) bool { return s.OfferedBuiltin == revision.BuiltinID(name) })
	if offered.Revision != earlier.Name || !strings.Contains(w.rollout(0, "status", set), "fitout rollout accept") {
		t.Errorf("the set must stay at %s and say how to go on: %+v", earlier.Name, offered)
	}
	w.rollout(0, "accept", set)
	w.awaitEntry(set, "accepted", func(s v1alpha1.EntryStatus) bool { return s.Revision == carried && s.OfferedBuiltin == "" })
}

func boundedHistory(_ *testing.T, w world) {
	const set = "history/busy"
	w.addSimulated(rig.Cluster{Key: "history/one"})
	w.Apply("history", addon("busy", "", workload("Deployment", "busy"))+addonSet("busy", everyCluster, "addons: [{name: busy}]"))
	revisions := []string{w.awaitComplete(set, 1).Revision}
	for _, image := range []string{"two", "three", "four"} {
		w.setImage(set, "busy", image)
		revisions = append(revisions, w.awaitComplete(set, 1).Revision)
	}
	want := slices.Sorted(slices.Values(revisions[2:]))
	onlyTwo := func(context.Context) error {
		var stored []string
		for _, secret := range w.List(w.Management, "v1", "Secret", client.InNamespace("history"), client.HasLabels{v1alpha1.RevisionLabel}) {
			stored = append(stored, secret.GetLabels()[v1alpha1.RevisionLabel])
		}
		if slices.Sort(stored); !slices.Equal(stored, want) {
			return fmt.Errorf("stored are %v, want %v", stored, want)
		}
		return nil
	}
	w.Eventually("only the running and the previous revision", onlyTwo)
	w.Consistently("those two", 6*time.Second, onlyTwo)
}
