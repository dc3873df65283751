package deliver_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/cluster"
	"github.com/fitout-dev/fitout/internal/core/inventory"
	"github.com/fitout-dev/fitout/internal/core/revision"
	"github.com/fitout-dev/fitout/internal/test/fixture"
)

// This file has what the model's user writes: add-ons, and the Cluster.

const (
	// cni is the name of the one bootstrap add-on. Its objects hold the pod CIDRs.
	cni = "net"
	// broken is an edition that never becomes ready.
	broken = "broken"
	// ifLarge ends the name of an object that is rendered only while the Cluster has the label size=large.
	ifLarge = "?"
)

// addon is an entry with its Addon.
type addon struct {
	name string
	// main and extra are the objects of its two steps, as "Kind NAMESPACE/NAME, ...". Without extra there is one step.
	main, extra string
	edition     string

	uninstall, prune, adopt, once, paused bool
	// checked gives its first object a failedWhen.
	checked bool
	// tier, if set, is a label of its namespace.
	tier string
	// pin, if set, is a version of a table from 1.1.0 to 1.4.0 that must be climbed minor by minor. The version bad never becomes ready.
	pin, bad string
	// first gives it the table leading instead, and has it move before the control plane.
	first bool
}

var stepNames = []string{"main", "extra"}

func (a addon) names(step string) []string {
	list := map[bool]string{true: a.main, false: a.extra}[step == "main"]
	if list == "" {
		return nil
	}
	return strings.Split(list, ", ")
}

// objects lists what the steps render on a Cluster.
func (a addon) objects(c shape, steps ...string) []inventory.Ref {
	var refs []inventory.Ref
	for _, step := range steps {
		for _, name := range a.names(step) {
			if name, conditional := strings.CutSuffix(name, ifLarge); !conditional || !c.small {
				refs = append(refs, ref(name))
			}
		}
	}
	return refs
}

func (a addon) entry() v1alpha1.Entry {
	entry := v1alpha1.Entry{Name: a.name, Version: a.pin, Controls: v1alpha1.Controls{Prune: a.prune, Adopt: a.adopt, Paused: a.paused}}
	if a.uninstall {
		entry.RemovalPolicy = v1alpha1.RemovalUninstall
	}
	if a.once {
		entry.SyncPolicy = v1alpha1.SyncOnce
	}
	return entry
}

// mark is in each object of the add-on.
func (a addon) mark() string { return "edition-" + cmp.Or(a.edition, "1") }

func (a addon) revision() *revision.Revision {
	spec, pods := v1alpha1.AddonSpec{}, ""
	if a.name == cni {
		spec.Role, spec.Bootstrap, pods = v1alpha1.RoleCNI, true, "{{ first .Facts.PodCIDRs }}"
	}
	if a.pin != "" || a.first {
		spec.MaxMinorStep, spec.Versions = 1, []v1alpha1.Version{{Version: "1.1.0"}, {Version: "1.2.0"}, {Version: "1.3.0"}, {Version: "1.4.0"}}
		pods = "version {{ .Version }}{{ if eq .Version `" + a.bad + "` }} " + broken + "{{ end }}"
	}
	if a.first {
		spec.UpgradeOrder, spec.Versions = v1alpha1.UpgradeBefore, leading
	}
	if a.tier != "" {
		spec.NamespaceLabels = map[string]string{"tier": a.tier}
	}
	if a.checked {
		r := ref(a.names("main")[0])
		spec.HealthChecks = []v1alpha1.ObjectReference{{APIVersion: r.APIVersion, Kind: r.Kind, Namespace: r.Namespace, Name: r.Name, FailedWhen: "self.crashed"}}
	}
	for _, step := range stepNames {
		var text strings.Builder
		for _, name := range a.names(step) {
			name, conditional := strings.CutSuffix(name, ifLarge)
			r := ref(name)
			document := fmt.Sprintf("---\n{apiVersion: %s, kind: %s, metadata: {namespace: %q, name: %s, annotations: {edition: %s, pods: %q}}}\n",
				r.APIVersion, r.Kind, r.Namespace, r.Name, a.mark(), pods)
			if conditional {
				document = `{{ if eq .Cluster.metadata.labels.size "large" }}` + document + "{{ end }}"
			}
			text.WriteString(document)
		}
		if text.Len() > 0 {
			source := v1alpha1.ManifestSource{Inline: text.String(), Template: strings.Contains(text.String(), "{{")}
			spec.Steps = append(spec.Steps, v1alpha1.Step{Name: step, Manifests: []v1alpha1.ManifestSource{source}})
		}
	}
	rev, err := revision.New(clusterKey.Namespace, revision.Content{Entry: v1alpha1.Entry{Name: a.name, Version: a.pin}, Addon: spec})
	if err != nil {
		panic(err)
	}
	return rev
}

// shape is what can be edited on the Cluster.
type shape struct{ small, otherCIDR bool }

func (c shape) cidr() string {
	if c.otherCIDR {
		return "10.2.0.0/16"
	}
	return "10.1.0.0/16"
}

// views saves reading a Cluster anew for each history.
var views sync.Map

func (c shape) view(t testing.TB) cluster.View {
	if known, ok := views.Load(c); ok {
		return known.(cluster.View)
	}
	files := fixture.World(t, fixture.Cluster{CIDR: c.cidr(), Labels: map[bool]string{false: "size: large", true: "size: small"}[c.small]}.String())
	view := files.Describe(files.Clusters[0])
	views.Store(c, view)
	return view
}

func (w *world) given(name string) *addon {
	if i := slices.IndexFunc(w.addons, func(a addon) bool { return a.name == name }); i >= 0 {
		return &w.addons[i]
	}
	return nil
}

// give adds entries to the set, or replaces those of their names.
func (w *world) give(addons ...addon) {
	for _, a := range addons {
		if old := w.given(a.name); old != nil {
			*old = a
		} else {
			w.addons = append(w.addons, a)
		}
	}
	w.edited()
}

// edit changes an entry, if the set has it.
func (w *world) edit(name string, change func(*addon)) {
	if a := w.given(name); a != nil {
		change(a)
		w.edited()
	}
}

// drop takes an entry out of the set.
func (w *world) drop(name string) {
	w.addons = slices.DeleteFunc(w.addons, func(a addon) bool { return a.name == name })
	w.edited()
}

func (w *world) editCluster(to shape) {
	w.shape = to
	w.edited()
}

// create makes an object by hand, if that can be done. One that is made while Fleet already has a step with it
// is taken for the add-on's. The docs name that limit, and the model keeps within it.
func (w *world) create(name string) {
	r := ref(name)
	if w.objects[r] == nil && w.hasNamespaceOf(r) && !slices.ContainsFunc(w.bundles, func(b *bundle) bool { return b.has(r) }) {
		w.objects[r] = &object{foreign: true, annotations: map[string]string{}}
	}
}
