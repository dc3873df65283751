package diff

import (
	"fmt"
	"hash/maphash"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fitout-dev/fitout/internal/core/digest"
	"github.com/fitout-dev/fitout/internal/core/inventory"
	"github.com/fitout-dev/fitout/internal/core/manifest"
	"github.com/fitout-dev/fitout/internal/core/render"
)

func named(ref inventory.Ref, change Kind) *Object {
	return &Object{APIVersion: ref.APIVersion, Kind: ref.Kind, Namespace: ref.Namespace, Name: ref.Name, Change: change}
}

func removed(ref inventory.Ref, kept bool) *Object {
	object := named(ref, Remove)
	object.Kept = kept
	return object.sealed()
}

func (o *Object) ref() inventory.Ref {
	return inventory.Ref{APIVersion: o.APIVersion, Kind: o.Kind, Namespace: o.Namespace, Name: o.Name}
}

func (o *Object) sealed() *Object {
	changed := slices.DeleteFunc(slices.Clone(o.Diff), func(line string) bool { return line[0] == ' ' })
	o.key = digest.Of(32, append(changed, o.ref().String(), fmt.Sprint(o.Change, o.Kept, o.Hook, o.Masked, o.RestartsPods, o.Immutable))...)
	o.context = digest.Of(32, o.Diff...)
	return o
}

// asHook returns a copy. Helm makes a hook anew each time, so it restarts nothing and has no immutable field.
func (o Object) asHook() *Object {
	o.Hook, o.RestartsPods, o.Immutable = true, false, nil
	return o.sealed()
}

// compareObjects compares each distinct pair once: most are the same on every cluster. before is nil for a new object.
func (d *differ) compareObjects(before *render.Object, after render.Object) *Object {
	// A cryptographic hash of megabytes of CRDs, for each cluster, would take longer than all the rest.
	key := fmt.Sprint(after.Ref, after.Secret, len(after.JSON), maphash.Bytes(d.seed, after.JSON))
	if before != nil {
		key += fmt.Sprint(" ", before.Secret, len(before.JSON), maphash.Bytes(d.seed, before.JSON))
	}
	object, err := d.objects.Get(key, func() (*Object, error) { return describe(before, after, d.ShowSecrets) })
	if err != nil {
		object = named(after.Ref, Update)
		object.Diff = []string{"@@ " + err.Error()}
		return object.sealed()
	}
	return object
}

func describe(before *render.Object, after render.Object, showSecrets bool) (*Object, error) {
	object := named(after.Ref, Add)
	object.Masked = !showSecrets && (after.Secret || before != nil && before.Secret)
	now, shownNow, err := decode(after, object.Masked)
	if err != nil {
		return nil, err
	}
	var oldText []byte
	if before != nil {
		old, shownOld, err := decode(*before, object.Masked)
		if err != nil {
			return nil, err
		}
		object.Change, object.Immutable = Update, inventory.ImmutableChanges(old, now)
		templateChanges := !reflect.DeepEqual(podTemplate(old), podTemplate(now))
		object.RestartsPods = templateChanges && after.IsWorkload() && after.Kind != "ReplicaSet"
		if templateChanges && after.Kind == "Job" && after.Group() == "batch" {
			object.Immutable = append(object.Immutable, "spec.template")
		}
		if object.Masked {
			markDifferences(old.Object, now.Object, shownOld.Object, shownNow.Object)
		}
		if oldText, err = manifest.MarshalYAML(shownOld.Object); err != nil {
			return nil, fmt.Errorf("%s cannot be written as YAML", after.Describe())
		}
	}
	text, err := manifest.MarshalYAML(shownNow.Object)
	if err != nil {
		return nil, fmt.Errorf("%s cannot be written as YAML", after.Describe())
	}
	object.Diff = hunks(string(oldText), string(text))
	return object.sealed(), nil
}

// decode returns an object as it is, and as it may be shown.
func decode(object render.Object, masked bool) (plain, shown *unstructured.Unstructured, err error) {
	if plain, err = object.Unstructured(); err != nil || !masked {
		return plain, plain, err
	}
	object.Secret = true // the other side may be the secret one
	shown, err = object.Masked()
	return plain, shown, err
}

func podTemplate(object *unstructured.Unstructured) any {
	if object.GetKind() == "Pod" {
		return object.Object["spec"]
	}
	template, _, _ := unstructured.NestedFieldNoCopy(object.Object, "spec", "template")
	return template
}

// markDifferences makes two masks differ where the values behind them do. Each masked value has its plain value's shape.
func markDifferences(old, now, maskedOld, maskedNow any) (any, any) {
	switch typed := maskedOld.(type) {
	case map[string]any:
		plainOld, _ := old.(map[string]any)
		plainNow, _ := now.(map[string]any)
		other, _ := maskedNow.(map[string]any)
		for key := range typed {
			if _, both := other[key]; both {
				typed[key], other[key] = markDifferences(plainOld[key], plainNow[key], typed[key], other[key])
			}
		}
	case []any:
		plainOld, _ := old.([]any)
		plainNow, _ := now.([]any)
		other, _ := maskedNow.([]any)
		for i := range min(len(typed), len(other), len(plainOld), len(plainNow)) {
			typed[i], other[i] = markDifferences(plainOld[i], plainNow[i], typed[i], other[i])
		}
	case string:
		if other, _ := maskedNow.(string); typed == render.Mask && other == render.Mask && !reflect.DeepEqual(old, now) {
			return render.Mask + " (before)", render.Mask + " (after)"
		}
	}
	return maskedOld, maskedNow
}
