package revision

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/bundles"
	"github.com/fitout-dev/fitout/internal/core/digest"
	"github.com/fitout-dev/fitout/internal/core/health"
	"github.com/fitout-dev/fitout/internal/core/manifest"
	"github.com/fitout-dev/fitout/internal/core/words"
)

// Library is one namespace's Addons, ConfigMaps, Secrets and Bundles. A source that does not exist is nil, with no error.
type Library interface {
	Addons() map[string]*v1alpha1.AddonSpec
	ConfigMap(name string) (map[string]string, error)
	Secret(name string) (map[string][]byte, error)
	Bundle(name string) (*SourceBundle, error)
}

// TextOf returns a ConfigMap's keys, never nil. kubectl puts a file that is not UTF-8, such as one saved as UTF-16, in binaryData.
func TextOf(configMap *corev1.ConfigMap) map[string]string {
	text := map[string]string{}
	maps.Copy(text, configMap.Data)
	for key, content := range configMap.BinaryData {
		if decoded, err := manifest.Normalize(content); err == nil {
			content = decoded
		}
		// Stored text must be valid. YAML allows no NUL, so whoever reads such a key still gets an error.
		text[key] = strings.ToValidUTF8(string(content), "\x00")
	}
	return text
}

// ErrAddonGone says that a built-in could take the place of a deleted Addon, if the set accepts that.
var ErrAddonGone = errors.New("is gone")

// firstBuiltins need no such consent. The later ones took names that users' Addons already had.
var firstBuiltins = []string{"aws-ccm", "aws-ebs-csi", "calico", "olm"}

// Resolve freezes one entry of a set. frozen is its last revision, unless the set has accepted this binary's built-in.
// A built-in in it is used again, so that upgrading fitout moves nothing.
func Resolve(set *v1alpha1.AddonSet, entry v1alpha1.Entry, library Library, frozen *Revision) (*Revision, error) {
	content := Content{Entry: withoutControls(entry), ImageRegistry: strings.TrimSuffix(set.Spec.ImageRegistry, "/"), ServiceAccount: set.Spec.ServiceAccount}
	switch own := library.Addons()[entry.Name]; {
	case own != nil:
		content.Addon = *own.DeepCopy()
	case frozen != nil && frozen.Builtin != "":
		content.Addon, content.Files, content.Builtin = *frozen.Addon.DeepCopy(), frozen.Files, frozen.Builtin
	case frozen != nil && BuiltinID(entry.Name) != "" && !slices.Contains(firstBuiltins, entry.Name):
		return nil, fmt.Errorf(`Addon %s/%s %w; put it back, or move to the built-in of that name with "fitout rollout accept"`, set.Namespace, entry.Name, ErrAddonGone)
	default:
		carried, ok := builtins()[entry.Name]
		if !ok {
			known := append(slices.Sorted(maps.Keys(library.Addons())), bundles.Names()...)
			known = append(known, v1alpha1.CloudController, v1alpha1.CloudStorage)
			return nil, fmt.Errorf("no Addon %s/%s and no built-in of that name; create it or see \"fitout catalog\"%s",
				set.Namespace, entry.Name, words.Hint(entry.Name, known))
		}
		content.Addon, content.Files, content.Builtin = *carried.Addon.DeepCopy(), carried.Files, carried.Builtin
	}
	mistakes := []error{content.normalizeValues(), content.checkPaths(), content.readSources(set.Namespace, library), content.readBundles(set.Namespace, library)}
	report := func(field string, err error) {
		mistakes = append(mistakes, fmt.Errorf("Addon %s/%s: %s: %w", set.Namespace, entry.Name, field, err))
	}
	health.Mistakes(content.Addon.HealthChecks, report)
	NamespaceMistakes(content.Addon, report)
	if err := errors.Join(mistakes...); err != nil {
		return nil, errors.New(strings.ReplaceAll(err.Error(), "\n", "; "))
	}
	return New(set.Namespace, content)
}

// withoutControls drops what takes effect at once, so that pausing or consenting starts no rollout.
func withoutControls(entry v1alpha1.Entry) v1alpha1.Entry {
	entry = *entry.DeepCopy()
	entry.Controls = v1alpha1.Controls{}
	if entry.DriftPolicy == v1alpha1.DriftCorrect {
		entry.DriftPolicy = ""
	}
	if entry.ChartDelivery == v1alpha1.ChartReference {
		entry.ChartDelivery = ""
	}
	entry.Overrides = slices.DeleteFunc(entry.Overrides, func(o v1alpha1.Override) bool {
		return o.Version == "" && o.Values == nil && len(o.ValuesFrom) == 0 && len(o.Patches) == 0
	})
	for i := range entry.Overrides {
		entry.Overrides[i].Paused = nil
	}
	return entry
}

// normalizeValues gives equal values equal bytes, whether they came from a file or from the API server.
func (c *Content) normalizeValues() error {
	all := []*runtime.RawExtension{c.Addon.Values, c.Entry.Values}
	for _, override := range c.Entry.Overrides {
		all = append(all, override.Values)
	}
	for _, values := range all {
		if values == nil || len(values.Raw) == 0 {
			continue
		}
		var decoded map[string]any
		err := utiljson.Unmarshal(values.Raw, &decoded)
		if err == nil {
			values.Raw, err = json.Marshal(decoded)
		}
		if err != nil {
			return fmt.Errorf("values must be a mapping: %w", err)
		}
	}
	return nil
}

// Reference is a ConfigMap or Secret that an entry needs.
type Reference struct {
	// Kind is "ConfigMap" or "Secret".
	Kind, Name string
	// Key is the only key that is used, if not all are.
	Key string
	// Field is where the reference stands.
	Field string
	// Path, Optional and Replaceable are a valuesFrom item's.
	Path                  string
	Optional, Replaceable bool
	// Override says that an override has it, and Own that Name is a template for an object beside the Cluster.
	Override, Own bool
}

// References lists what an entry and its own Addon refer to in the set's namespace. With a nil Addon, a built-in's valuesFrom count.
func References(entry v1alpha1.Entry, addon *v1alpha1.AddonSpec) []Reference {
	if addon == nil {
		addon = &v1alpha1.AddonSpec{ValuesFrom: builtins()[entry.Name].Addon.ValuesFrom}
	}
	refs := slices.DeleteFunc(valuesReferences(addon.ValuesFrom, entry), func(ref Reference) bool { return ref.Own })
	add := func(kind, name, key, field string) {
		if name != "" {
			refs = append(refs, Reference{Kind: kind, Name: name, Key: key, Field: field})
		}
	}
	for _, step := range addon.Steps {
		for i, source := range step.Manifests {
			field := fmt.Sprintf("step %s: manifests[%d]", step.Name, i)
			add("ConfigMap", source.ConfigMap, "", field)
			add("Secret", source.Secret, "", field)
			add("Secret", source.Credentials, "", field+".credentials")
		}
		if step.Helm != nil {
			add("Secret", step.Helm.Secret, "", "step "+step.Name+": helm.secret")
		}
		if step.Helm != nil && step.Helm.Verify != nil {
			add("Secret", step.Helm.Verify.Secret, "", "step "+step.Name+": helm.verify")
		}
	}
	return refs
}

// UsesSecrets reports whether any entry of the set refers to a Secret, present or not.
func UsesSecrets(set *v1alpha1.AddonSet, addons map[string]*v1alpha1.AddonSpec) bool {
	return slices.ContainsFunc(Members(set, func(name string) bool { return addons[name] != nil }), func(m Member) bool {
		return slices.ContainsFunc(References(m.Entry, addons[m.Name]), func(ref Reference) bool { return ref.Kind == "Secret" })
	})
}

// ValuesKey is the key that a valuesFrom item reads.
func ValuesKey(from v1alpha1.ValuesSource) string { return cmp.Or(from.Key, "values.yaml") }

func (c *Content) readSources(namespace string, library Library) error {
	own := &c.Addon
	if c.Builtin != "" {
		own = &v1alpha1.AddonSpec{ValuesFrom: c.Addon.ValuesFrom} // its steps read its own files
	}
	var errs []error
	for _, ref := range References(c.Entry, own) {
		if err := c.copySource(library, namespace, ref); err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", ref.Field, err))
		}
	}
	return errors.Join(errs...)
}

// builtins is the embedded catalog, read once.
var builtins = sync.OnceValue(func() map[string]Content {
	all := map[string]Content{}
	for _, name := range bundles.Names() {
		addon, files, _ := bundles.Get(name)
		spec, _ := json.Marshal(addon.Spec) // it was decoded from JSON
		parts := []string{string(spec)}
		for _, file := range slices.Sorted(maps.Keys(files)) {
			parts = append(parts, file, files[file])
		}
		all[name] = Content{Addon: addon.Spec, Files: files, Builtin: name + "@" + digest.Of(10, parts...)}
	}
	return all
})

// BuiltinID identifies this binary's form of a built-in, as NAME@HASH. It is empty for any other name.
func BuiltinID(name string) string { return builtins()[name].Builtin }
