package revision

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/fitout-dev/fitout/api/v1alpha1"
)

// BundleForm is what a Bundle's files are.
type BundleForm string

// The forms.
const (
	BundleManifests     BundleForm = "manifests"
	BundleKustomization BundleForm = "kustomization"
	BundleChart         BundleForm = "chart"
)

// bundleSecret opens the name under which Content.Secrets repeats values that Fleet keeps in a Secret. No Secret has a slash in its name.
const bundleSecret = "Bundle/"

// Bundle is the content of a Fleet Bundle. It holds nothing that a commit alone would change.
type Bundle struct {
	// Key is NAMESPACE/NAME. It keeps one tenant's Bundle from passing for another's in a cache.
	Key  string     `json:"key"`
	Form BundleForm `json:"form"`
	// Files are relative to the root of the chart or kustomization. Offline, a chart that Fleet would download has none.
	Files map[string][]byte `json:"files,omitempty"`
	// Helm has a chart's options and, if Fleet downloads it at an exact version, its address.
	Helm v1alpha1.HelmSource `json:"helm,omitzero"`
	// Values are JSON, and lie under all of the add-on's own.
	Values []byte `json:"values,omitempty"`
	// OneNamespace says that every object must be in the step's namespace.
	OneNamespace bool `json:"oneNamespace,omitempty"`
}

// Downloaded reports whether the chart is known by its address, as that of a helm step is.
func (b Bundle) Downloaded() bool { return b.Helm.Repo+b.Helm.Chart != "" }

// SourceBundle is a Bundle as it was read. It is shared, and never changed.
type SourceBundle struct {
	Bundle
	// Namespace and ReleaseName are defaults for the step.
	Namespace, ReleaseName string
	// SecretValues says that Values came from a Secret.
	SecretValues bool
	// Targeting warns that Fleet delivers it too. Warnings are about its options.
	Targeting string
	Warnings  []string
}

// BundleNames lists the Bundles that an Addon's steps name. The Addon may be nil.
func BundleNames(addon *v1alpha1.AddonSpec) (names []string) {
	if addon == nil {
		return nil
	}
	for _, step := range addon.Steps {
		if step.Bundle != "" && !slices.Contains(names, step.Bundle) {
			names = append(names, step.Bundle)
		}
	}
	return names
}

// BundleWarnings are those of an entry's Bundles. They are no part of a revision, since they come and go with the clusters.
func BundleWarnings(namespace string, entry v1alpha1.Entry, library Library) (warnings []string) {
	for _, name := range BundleNames(library.Addons()[entry.Name]) {
		if source, _ := library.Bundle(name); source != nil { // Resolve reports a failure
			for _, warning := range append([]string{source.Targeting}, source.Warnings...) {
				if warning != "" {
					warnings = append(warnings, fmt.Sprintf("Bundle %s/%s: %s", namespace, name, warning))
				}
			}
		}
	}
	return warnings
}

func (c *Content) readBundles(namespace string, library Library) error {
	var errs []error
	for i := range c.Addon.Steps {
		step := &c.Addon.Steps[i]
		if step.Bundle == "" {
			continue
		}
		key := namespace + "/" + step.Bundle
		source, err := library.Bundle(step.Bundle)
		if err == nil && source == nil {
			err = fmt.Errorf("it does not exist; it takes a folder whose fleet.yaml says \"name: %s\", and a GitRepo in the set's namespace that reads it", step.Bundle)
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("step %s: Bundle %s: %w", step.Name, key, err))
			continue
		}
		step.Namespace, step.ReleaseName = cmp.Or(step.Namespace, source.Namespace), cmp.Or(step.ReleaseName, source.ReleaseName)
		frozen := source.Bundle
		frozen.Key = key
		c.Bundles = with(c.Bundles, step.Bundle, frozen)
		if source.SecretValues {
			c.Secrets = with(c.Secrets, bundleSecret+step.Bundle, map[string][]byte{"values": source.Values})
		}
	}
	return errors.Join(errs...)
}

// SecretValues reports whether Fleet kept the values of that Bundle in a Secret.
func (c Content) SecretValues(bundle string) bool { return c.Secrets[bundleSecret+bundle] != nil }

// asInGit leaves out what a folder cannot say of its Bundle: where Fleet keeps the values, and the files that it downloads.
// So a revision has one name offline and live, and keeps that name through an upgrade of Fleet.
func (c Content) asInGit() Content {
	c.Secrets, c.Bundles = maps.Clone(c.Secrets), maps.Clone(c.Bundles)
	maps.DeleteFunc(c.Secrets, func(name string, _ map[string][]byte) bool { return strings.HasPrefix(name, bundleSecret) })
	for name, bundle := range c.Bundles {
		if bundle.Downloaded() {
			bundle.Files = nil
			c.Bundles[name] = bundle
		}
	}
	return c
}
