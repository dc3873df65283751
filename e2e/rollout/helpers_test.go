//go:build e2e

package rollout

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/e2e/rig"
)

const imagePath = "spec.template.spec.containers.0.image"

// addon is an Addon with one step. fields are further lines of its spec.
func addon(name, fields string, manifests ...string) string {
	return fmt.Sprintf(`---
apiVersion: fitout.cluster.x-k8s.io/v1alpha1
kind: Addon
metadata: {name: %s}
spec:
  namespace: default
  values: {image: one, extras: true}
  steps: [{name: main, manifests: [{template: true, inline: %q}]}]
  %s
`, name, strings.Join(manifests, "\n---\n"), fields)
}

// workload is a Deployment or DaemonSet whose image is the value "image".
func workload(kind, name string) string {
	return fmt.Sprintf(`apiVersion: apps/v1
kind: %s
metadata: {name: %[2]s, namespace: default}
spec:
  selector: {matchLabels: {app: %[2]s}}
  template:
    metadata: {labels: {app: %[2]s}}
    spec:
      containers:
        - name: main
          image: {{ .Values.image }}`, kind, name)
}

// object has a name and nothing else.
func object(kind, key string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: %s\nmetadata: {name: %s, namespace: %q}", kind, rig.Key(key).Name, rig.Key(key).Namespace)
}

// everyCluster selects all the clusters of a set's namespace.
const everyCluster = "clusters: {selector: {}}"

func addonSet(name string, fields ...string) string {
	return fmt.Sprintf("---\napiVersion: fitout.cluster.x-k8s.io/v1alpha1\nkind: AddonSet\nmetadata: {name: %s}\nspec: {%s}\n", name, strings.Join(fields, ", "))
}

func setObject(key string) *unstructured.Unstructured {
	return rig.Object(v1alpha1.GroupVersion.String(), "AddonSet", key)
}

// editSet merges JSON into a set's spec.
func (w world) editSet(key, spec string) {
	w.T.Helper()
	w.Patch(w.Management, setObject(key), `{"spec":`+spec+`}`)
}

// setImage leaves a set with one entry, at that image.
func (w world) setImage(set, addon, image string) {
	w.T.Helper()
	w.editSet(set, fmt.Sprintf(`{"addons":[{"name":%q,"values":{"image":%q}}]}`, addon, image))
}

// awaitEntry waits until the first entry of a set's present generation passes a test.
func (w world) awaitEntry(key, what string, test func(v1alpha1.EntryStatus) bool) v1alpha1.EntryStatus {
	w.T.Helper()
	var set v1alpha1.AddonSet
	w.Eventually(key+" to be "+what, func(ctx context.Context) error {
		set = v1alpha1.AddonSet{}
		err := w.Management.Client.Get(ctx, rig.Key(key), &set)
		if err == nil && (set.Status.ObservedGeneration != set.Generation || len(set.Status.Addons) == 0 || !test(set.Status.Addons[0])) {
			err = fmt.Errorf("its add-ons are %+v", set.Status.Addons)
		}
		return err
	})
	return set.Status.Addons[0]
}

func (w world) awaitPhase(key string, phase v1alpha1.RolloutPhase) v1alpha1.EntryStatus {
	w.T.Helper()
	return w.awaitEntry(key, string(phase), func(s v1alpha1.EntryStatus) bool { return s.Phase == phase })
}

// awaitComplete waits until that many clusters are ready at the set's revision.
func (w world) awaitComplete(key string, clusters int32) v1alpha1.EntryStatus {
	w.T.Helper()
	return w.awaitEntry(key, fmt.Sprintf("ready on %d", clusters), func(s v1alpha1.EntryStatus) bool {
		return s.Phase == v1alpha1.RolloutComplete && s.Ready == clusters && s.LastGoodRevision == s.Revision
	})
}

// hasField checks a field, as JSON, on the real agent's cluster.
func (w world) hasField(object *unstructured.Unstructured, path, want string) func(context.Context) error {
	return func(ctx context.Context) error {
		now := object.DeepCopy()
		err := w.real.Client.Get(ctx, rig.Key(object.GetNamespace()+"/"+object.GetName()), now)
		if got := rig.Field(now, path); err == nil && got != want {
			err = fmt.Errorf("%s is %s, want %s", path, got, want)
		}
		return err
	}
}

func deployment(name string) *unstructured.Unstructured {
	return rig.Object("apps/v1", "Deployment", "default/"+name)
}

func (w world) runs(name, image string) func(context.Context) error {
	return w.hasField(deployment(name), imagePath, `"`+image+`"`)
}

// rollout runs "fitout rollout", which must end with that code.
func (w world) rollout(code int, args ...string) string {
	w.T.Helper()
	output := w.Fitout("", append([]string{"rollout"}, args...)...)
	if output.Code != code {
		w.T.Fatalf("fitout rollout %v: want exit code %d, got %+v", args, code, output)
	}
	return output.Stdout
}

// only narrows UIDs to the objects of those names.
func only(uids rig.UIDs, names ...string) rig.UIDs {
	some := rig.UIDs{}
	for ref, uid := range uids {
		if slices.Contains(names, ref.Name) {
			some[ref] = uid
		}
	}
	return some
}
