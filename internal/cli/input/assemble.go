package input

import (
	"bytes"
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/revision"
)

// assemble sorts the objects into a Tree, and reports those that are defined twice.
func (r *reader) assemble() *Tree {
	tree := &Tree{Broken: map[Key]string{}, origins: map[Key]origin{}, Skipped: r.skipped.sorted()}
	slices.SortFunc(r.objects, func(a, b *object) int {
		return cmp.Or(compareIdentities(a, b), bytes.Compare(a.digest[:], b.digest[:]), comparePositions(a.origin.Position, b.origin.Position))
	})
	// Two overlays may both pass on an object of their base unchanged.
	objects := slices.CompactFunc(r.objects, func(a, b *object) bool {
		return a.digest == b.digest && a.Key == b.Key && a.origin.Position == b.origin.Position
	})
	var users Tree
	for _, o := range objects {
		if o.class == classFitout {
			users.add(o.value)
		}
	}
	used := users.UsedSources()
	for len(objects) > 0 {
		count := 1
		for count < len(objects) && compareIdentities(objects[0], objects[count]) == 0 {
			count++
		}
		r.addDefinitions(tree, objects[:count], used[objects[0].Key])
		objects = objects[count:]
	}
	return tree
}

// compareIdentities orders objects by kind and name. Cluster API and Fleet both have a kind Cluster;
// Cluster API's sorts first, so that Tree.Position finds that one.
func compareIdentities(a, b *object) int {
	return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name),
		cmp.Compare(b.class, a.class), cmp.Compare(groupOf(a.apiVersion), groupOf(b.apiVersion)))
}

// addDefinitions adds one object, given all its definitions. used says that an Addon or AddonSet names it.
func (r *reader) addDefinitions(tree *Tree, definitions []*object, used bool) {
	first := definitions[0]
	if _, ok := tree.origins[first.Key]; !ok {
		tree.origins[first.Key] = first.origin
	}
	twice := definedTwice(definitions)
	differ := first.digest != definitions[len(definitions)-1].digest
	switch first.class {
	case classFitout, classCluster:
		r.fail(twice...)
	case classNamespace:
		if slices.ContainsFunc(definitions, func(o *object) bool { return !maps.Equal(namespaceLabels(o), namespaceLabels(first)) }) {
			r.fail(twice...)
		}
	case classSource:
		var ambiguous Problems
		for _, o := range definitions {
			ambiguous = append(ambiguous, o.ambiguous...)
		}
		if used {
			r.fail(slices.Concat(ambiguous, twice)...)
		} else if differ {
			ambiguous = append(ambiguous, twice...)
		}
		if broken := slices.Concat(first.malformed, ambiguous).sorted(); len(broken) > 0 {
			tree.Broken[first.Key] = broken[0].String()
			return
		}
	default:
		if first.class == classProvider && differ {
			r.warn(twice...)
		}
		for _, o := range definitions[:len(definitions)-1] {
			tree.add(o.value)
		}
		first = definitions[len(definitions)-1]
	}
	tree.add(first.value)
}

func definedTwice(definitions []*object) Problems {
	ordered := slices.SortedFunc(slices.Values(definitions), func(a, b *object) int {
		return comparePositions(a.origin.Position, b.origin.Position)
	})
	var problems Problems
	for _, o := range ordered[1:] {
		problems = append(problems, o.problem(o.origin.Position, nil,
			"defined twice, here and at "+ordered[0].origin.String()+"; remove or rename one"))
	}
	return problems
}

func namespaceLabels(o *object) map[string]string {
	namespace, ok := o.value.(*corev1.Namespace)
	if !ok {
		return nil
	}
	labels := maps.Clone(namespace.Labels)
	delete(labels, corev1.LabelMetadataName)
	return labels
}

func (t *Tree) add(value any) {
	switch value := value.(type) {
	case *v1alpha1.AddonSet:
		t.Sets = append(t.Sets, *value)
	case *v1alpha1.Addon:
		t.Addons = append(t.Addons, *value)
	case *v1alpha1.ClusterAddons:
		t.ClusterAddons = append(t.ClusterAddons, *value)
	case *corev1.ConfigMap:
		t.ConfigMaps = append(t.ConfigMaps, *value)
	case *corev1.Secret:
		t.Secrets = append(t.Secrets, *value)
	case *revision.Source:
		t.addEncrypted(*value)
	case *corev1.Namespace:
		t.Namespaces = append(t.Namespaces, *value)
	case *unstructured.Unstructured:
		t.Others = append(t.Others, value)
	}
}

// UsedSources returns the ConfigMaps and Secrets that the Addons and AddonSets name, present or not.
func (t *Tree) UsedSources() map[Key]bool {
	used := map[Key]bool{}
	add := func(namespace string, entry v1alpha1.Entry, addon *v1alpha1.AddonSpec) {
		for _, ref := range revision.References(entry, addon) {
			used[Key{ref.Kind, namespace, ref.Name}] = true
		}
	}
	for _, addon := range t.Addons {
		add(addon.Namespace, v1alpha1.Entry{}, &addon.Spec)
	}
	for _, set := range t.Sets {
		for _, entry := range set.Spec.Addons {
			add(set.Namespace, entry, nil)
		}
	}
	return used
}
