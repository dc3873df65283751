//go:build e2e

package addons

import (
	"context"
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/e2e/lab"
	"github.com/fitout-dev/fitout/e2e/rig"
	"github.com/fitout-dev/fitout/internal/test/sourcetest"
)

// tenant is a cluster of another namespace, which a set of prod reaches through its class.
const tenant = "tenant/other"

func tokenOf(cluster, token string, labelled bool) string {
	key := rig.Key(cluster)
	return fmt.Sprintf("---\n{apiVersion: v1, kind: Secret, metadata: {name: %s-token, namespace: %s, labels: {%s: \"%t\"}}, stringData: {token: %q}}\n",
		key.Name, key.Namespace, v1alpha1.SourceLabel, labelled, token)
}

func ownSecrets(t *testing.T, r *rig.Rig, w *lab.Workload, restart func()) {
	repository := sourcetest.NewRepository(t, sourcetest.Options{}, sourcetest.Package(t, "logs", "1.0.0", map[string]string{
		"templates/all.yaml": `{{ if hasSuffix "bad" .Values.auth.token }}{{ fail (print "refused " .Values.auth.token) }}{{ end }}
{apiVersion: v1, kind: Secret, metadata: {name: logs}, data: {token: {{ b64enc .Values.auth.token }} } }`,
	}))
	const entry = `{name: logs, valuesFrom: [{clusterSecret: "{{ .Cluster.metadata.name }}-token", key: token, path: auth.token}]}`
	files := addon("logs", fmt.Sprintf("helm: {repo: %q, chart: logs, version: 1.0.0}", repository.URL)) +
		strings.Replace(set("logs", entry), "spec: {", "spec: {rollout: {onFailure: Rollback, soak: 0s}, ", 1) +
		strings.Replace(set("tenants", entry), "selector: {}", "classes: [{name: shared}]", 1)
	// As YAML, or through Fleet's templating, this would not stay as it is.
	first, second := marker+": ${A} {{ b }} #\n", marker+"-two"
	arrives := func(token string) {
		t.Helper()
		awaitField(r, w, "v1", "Secret", "apps/logs", "data.token", base64.StdEncoding.EncodeToString([]byte(token)))
	}
	settles := func(phase v1alpha1.RolloutPhase) {
		t.Helper()
		r.Eventually("the rollout to be "+string(phase), func(ctx context.Context) error {
			var set v1alpha1.AddonSet
			err := r.Management.Client.Get(ctx, rig.Key("prod/logs"), &set)
			if status := set.Status.Addon("logs"); err == nil && (status.Phase != phase || r.Record(cluster).Status.Addon("logs").Health != v1alpha1.StateReady) {
				return fmt.Errorf("it is %+v", status)
			}
			return err
		})
	}
	hidden := func(input string) {
		t.Helper()
		for place, text := range places(r, input) {
			if reveals([]byte(text)) {
				t.Errorf("the marker is in %s", place)
			}
		}
	}

	t.Log("a set reads no Secret without the label")
	r.Apply("tenant", tokenOf(tenant, marker+"-tenant", false)+
		"---\n{apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, metadata: {name: other}, spec: {topology: {classRef: {name: shared, namespace: prod}, version: v1.35.1}}}")
	r.Apply("prod", files+tokenOf(cluster, first, true))
	status := r.AwaitReason(tenant, "logs", v1alpha1.ReasonSourceMissing)
	if !strings.Contains(status.Message, "kubectl label secret other-token -n tenant "+v1alpha1.SourceLabel+"=true") {
		t.Errorf("message: %s", status.Message)
	}
	arrives(first)
	if copies := r.List(r.Management, "v1", "Secret", client.InNamespace("tenant"), client.HasLabels{v1alpha1.RevisionLabel}); len(copies) > 0 || r.Record(tenant).Spec.Addon("logs") != nil {
		t.Errorf("the tenant's Secret was read: %d copies, and %+v", len(copies), r.Record(tenant).Spec)
	}
	r.Apply("tenant", tokenOf(tenant, marker+"-tenant", true))
	r.AwaitReason(tenant, "logs", v1alpha1.ReasonNoKubeconfig)
	r.AwaitState(cluster, v1alpha1.StateReady, "logs")

	t.Log("diff --live reads the live Secret, and shows a new one without its content")
	encrypted := strings.Replace(tokenOf(cluster, "ENC[AES256_GCM,data:AA==,iv:AA==,tag:AA==,type:str]", true), "stringData", "sops: {mac: x}, data", 1)
	for _, input := range []string{files, files + encrypted} {
		if same := r.Fitout(input, "diff", "--live", "--to", "-", "--addon", "logs"); same.Code != 0 || strings.Contains(same.Stderr, "stand-in") {
			t.Errorf("with no change: %+v", same)
		}
	}
	if shown := r.Fitout(files+tokenOf(cluster, second, true), "diff", "--live", "--to", "-", "--addon", "logs"); shown.Code != 1 ||
		!strings.Contains(shown.Stdout, "Secret apps/logs") || strings.Contains(shown.Stdout, tenant) || reveals([]byte(shown.Stdout+shown.Stderr)) {
		t.Errorf("with a new token: %+v", shown)
	}

	t.Log("a rotation reaches its cluster alone, and another manager can undo it")
	before := r.Record(tenant).Spec
	r.Apply("prod", tokenOf(cluster, second, true))
	arrives(second)
	settles(v1alpha1.RolloutComplete)
	restart()
	if undone := r.Fitout("", "rollout", "undo", "prod/logs"); undone.Code != 0 {
		t.Fatalf("%+v", undone)
	}
	arrives(first)
	settles(v1alpha1.RolloutRolledBack)
	running := r.Record(cluster).Spec.Addon("logs").Target

	t.Log("one that fails goes back")
	r.Apply("prod", tokenOf(cluster, marker+"-bad", true))
	r.AwaitAddon(cluster, "logs", "rolled back", func(s v1alpha1.AddonStatus) bool {
		return s.Reason == v1alpha1.ReasonRolloutHalted && strings.Contains(s.Message, "refused ***")
	})
	hidden(hostedCluster + files + tokenOf(cluster, second, true))
	if diff := cmp.Diff(before, r.Record(tenant).Spec); diff != "" {
		t.Errorf("the other cluster changed:\n%s", diff)
	}

	t.Log("what runs outlives the Secret and the ClusterAddons")
	r.Must(r.Management.Client.Delete(t.Context(), rig.Object("v1", "Secret", "prod/hosted-token")))
	r.AwaitReason(cluster, "logs", v1alpha1.ReasonSourceMissing)
	r.Must(r.Management.Client.Delete(t.Context(), r.Record(cluster)))
	r.AwaitAddon(cluster, "logs", "held and healthy", func(s v1alpha1.AddonStatus) bool {
		return s.Reason == v1alpha1.ReasonSourceMissing && s.Health == v1alpha1.StateReady
	})
	if diff := cmp.Diff(running, r.Record(cluster).Spec.Addon("logs").Target); diff != "" {
		t.Errorf("the target was not recovered:\n%s", diff)
	}
	arrives(first)
}
