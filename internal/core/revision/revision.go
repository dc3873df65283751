// Package revision freezes everything that an add-on renders from, cluster aside, and stores it.
package revision

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/digest"
)

// hashVersion opens every name. A new way to hash needs a new prefix and must still read the old.
const hashVersion = "v1"

// Content is what a revision stores. A new field must be omitted when empty, or every name would change.
type Content struct {
	Entry v1alpha1.Entry     `json:"entry"`
	Addon v1alpha1.AddonSpec `json:"addon"`
	// Builtin identifies the built-in that Addon and Files came from.
	Builtin       string                       `json:"builtin,omitempty"`
	Files         map[string]string            `json:"files,omitempty"`
	ImageRegistry string                       `json:"imageRegistry,omitempty"`
	ConfigMaps    map[string]map[string]string `json:"configMaps,omitempty"`
	Secrets       map[string]map[string][]byte `json:"secrets,omitempty"`
	// ServiceAccount is part of the revision so that a wrong one is tried on one cluster first.
	ServiceAccount string            `json:"serviceAccount,omitempty"`
	Bundles        map[string]Bundle `json:"bundles,omitempty"`
	// OfOverrides is what the overrides' valuesFrom read, and Unknown what the command line stands in for otherwise.
	OfOverrides map[string]Source `json:"ofOverrides,omitempty"`
	Unknown     map[string]Source `json:"unknown,omitempty"`
	// OfCluster and Seed are all that a copy of a cluster's own data has, beside the entry's name. See Freeze.
	OfCluster map[string]Source `json:"ofCluster,omitempty"`
	Seed      string            `json:"seed,omitempty"`
}

// Revision is named Content. It is shared between goroutines and never changed.
type Revision struct {
	Content
	Namespace string
	// Name is v1-<hash of all but the overrides>, then -<hash of the overrides> if there are any.
	// The two parts let a cluster ignore a change to overrides that do not match it.
	Name string
	// Own is one cluster's own data. It is no part of the name, and is stored apart.
	Own *Revision

	// seed is the whole hash of all but the overrides. No name shows it.
	seed string
	pins map[v1alpha1.ValuesSource]string
}

// New names the content.
func New(namespace string, content Content) (*Revision, error) {
	base := content.asInGit()
	base.Entry.Overrides, base.OfOverrides = nil, nil
	encoded, err := json.Marshal(base)
	if err != nil {
		return nil, fmt.Errorf("encode the revision of %s: %w", content.Entry.Name, err)
	}
	r := &Revision{Content: content, Namespace: namespace, seed: digest.Of(64, string(encoded))}
	r.Name = hashVersion + "-" + r.seed[:20]
	if len(content.Entry.Overrides) > 0 {
		if encoded, err = json.Marshal(content.Entry.Overrides); err != nil {
			return nil, fmt.Errorf("encode the overrides of %s: %w", content.Entry.Name, err)
		}
		r.pinOverrides()
		r.Name += "-" + digest.Of(12, append([]string{string(encoded)}, slices.Sorted(maps.Values(r.pins))...)...)
	}
	return r, nil
}

// Base is the part of a revision's name that leaves out the overrides.
func Base(name string) string {
	parts := strings.SplitN(name, "-", 3)
	return strings.Join(parts[:min(2, len(parts))], "-")
}

// TargetID identifies what a target renders to. Targets with one ID are the same to the cluster.
func TargetID(target v1alpha1.Target) string {
	if target.Hash != "" {
		return target.Hash
	}
	parts := []string{Base(target.Revision), target.Version, target.Kubernetes, target.Inputs}
	if target.Sources != "" || len(target.ValuesFrom) > 0 {
		parts = append(append(parts, "sources "+target.Sources), target.ValuesFrom...)
	}
	if target.SystemNamespace != "" {
		parts = append(parts, target.SystemNamespace)
	}
	if len(target.Patches) > 0 {
		patches, _ := json.Marshal(target.Patches) // they hold only text
		parts = append(parts, string(patches))
	}
	return digest.Of(20, append(parts, target.Overrides...)...)
}

// HasCharts reports whether any step is a chart.
func (r *Revision) HasCharts() bool {
	return slices.ContainsFunc(r.Addon.Steps, func(step v1alpha1.Step) bool { return step.Helm != nil || r.Bundles[step.Bundle].Form == BundleChart })
}

// ManifestFiles returns the keys of a ConfigMap that a step names. A built-in's own files stand in for one.
func (r *Revision) ManifestFiles(configMap string) map[string]string {
	if r.Builtin != "" {
		return r.Files
	}
	return r.ConfigMaps[configMap]
}
