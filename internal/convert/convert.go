// Package convert turns ClusterResourceSets and Fleet's HelmApps, HelmOps and Bundles into Addons and AddonSets.
// It has no client, network or clock of its own.
package convert

import (
	"cmp"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/input"
	"github.com/fitout-dev/fitout/internal/revision"
)

// FromAnnotation is on every converted Addon and AddonSet. It holds KIND/NAME of the object that it came from.
const FromAnnotation = v1alpha1.Prefix + "converted-from"

// Options override guesses and supply what the input lacks. Their keys are the converted object's NAME or NAMESPACE/NAME.
type Options struct {
	// Bootstrap overrides the guess of an add-on's bootstrap.
	Bootstrap map[string]bool
	// Roles overrides the guess of an add-on's role. An empty one is no role.
	Roles map[string]string
	// ChartVersions gives a chart its exact version. The chart's name is a key too.
	ChartVersions map[string]string
}

// Note is a message about one converted object.
type Note struct {
	// Object is "KIND NAMESPACE/NAME".
	Object  string
	Message string
	// LeftOut says that the result lacks something which the object has.
	LeftOut bool
	// Position is where the object is in the files, if it came from files.
	Position input.Position
}

// Result is what objects convert to. Each has at most one set. That gives one Addon, or several if one cannot hold the content.
type Result struct {
	Addons []v1alpha1.Addon
	Sets   []v1alpha1.AddonSet
	Notes  []Note
}

// LeftOut reports whether any note says that something was left out.
func (r Result) LeftOut() bool {
	return slices.ContainsFunc(r.Notes, func(n Note) bool { return n.LeftOut })
}

// Convertible lists the objects of a tree that Tree converts. Of two definitions of one object, it has the last.
func Convertible(tree *input.Tree) []*unstructured.Unstructured {
	var found []*unstructured.Unstructured
	for _, object := range tree.Others {
		if !isResourceSet(object) {
			continue
		}
		if len(found) > 0 && keyOf(found[len(found)-1]) == keyOf(object) {
			found = found[:len(found)-1]
		}
		found = append(found, object)
	}
	return found
}

// Tree converts every object of an input, and settles what they have in common.
func Tree(tree *input.Tree, options Options) Result {
	var drafts []*draft
	for _, object := range Convertible(tree) {
		library := libraryOf(tree, object.GetNamespace())
		d := newDraft(object, options)
		d.position = tree.Position(d.key.Kind, d.key.Namespace, d.key.Name)
		d.readResourceSet(object, library)
		drafts = append(drafts, d)
	}
	settle(drafts, tree)
	var result Result
	for _, d := range drafts {
		d.finish(&result)
	}
	return result
}

// ResourceSet converts one ClusterResourceSet, with the names that Tree gives.
// Only a *Library shows it a Secret's type and a ConfigMap's binaryData.
func ResourceSet(crs *unstructured.Unstructured, library revision.Library, options Options) Result {
	d := newDraft(crs, options)
	d.readResourceSet(crs, library)
	var result Result
	d.finish(&result)
	return result
}

// draft is one object on its way to an add-on.
type draft struct {
	key      input.Key
	position input.Position
	options  Options
	notes    []Note
	// abandoned says that nothing is printed for the object.
	abandoned bool

	library revision.Library
	name    string
	addon   v1alpha1.AddonSpec
	entry   v1alpha1.Entry
	set     v1alpha1.AddonSetSpec
	// sources are a ClusterResourceSet's. They become steps last, when it is known what other sets deliver.
	sources []*source
}

func newDraft(object *unstructured.Unstructured, options Options) *draft {
	return &draft{key: keyOf(object), options: options}
}

func keyOf(object *unstructured.Unstructured) input.Key {
	return input.Key{Kind: object.GetKind(), Namespace: cmp.Or(object.GetNamespace(), metav1.NamespaceDefault), Name: object.GetName()}
}

func (d *draft) note(leftOut bool, format string, args ...any) {
	note := Note{Object: d.key.String(), Message: fmt.Sprintf(format, args...), LeftOut: leftOut, Position: d.position}
	if !slices.Contains(d.notes, note) {
		d.notes = append(d.notes, note)
	}
}

func (d *draft) tell(format string, args ...any) { d.note(false, format, args...) }

func (d *draft) leaveOut(format string, args ...any) { d.note(true, format, args...) }

func (d *draft) abandon(format string, args ...any) {
	d.abandoned = true
	d.note(true, "not converted: "+format, args...)
}

// option finds what the options say about the object, or about one of the other names.
func option[T any](d *draft, settings map[string]T, others ...string) (value T, ok bool) {
	for _, name := range append([]string{d.key.Namespace + "/" + d.key.Name, d.key.Name}, others...) {
		if value, ok = settings[name]; ok {
			break
		}
	}
	return value, ok
}

// finish adds the draft's objects and notes to the result.
func (d *draft) finish(result *Result) {
	var specs []v1alpha1.AddonSpec
	if !d.abandoned {
		specs = d.pack()
	}
	for i, spec := range specs {
		entry := *d.entry.DeepCopy()
		entry.Name = d.partName(i)
		d.set.Addons = append(d.set.Addons, entry)
		result.Addons = append(result.Addons, v1alpha1.Addon{TypeMeta: typeOf("Addon"), ObjectMeta: d.meta(entry.Name), Spec: spec})
	}
	if len(specs) > 0 {
		result.Sets = append(result.Sets, v1alpha1.AddonSet{TypeMeta: typeOf("AddonSet"), ObjectMeta: d.meta(d.name), Spec: d.set})
	}
	for _, note := range d.notes {
		if len(specs) > 0 || note.LeftOut { // advice on an add-on that does not exist would hide the cause
			result.Notes = append(result.Notes, note)
		}
	}
}

func typeOf(kind string) metav1.TypeMeta {
	return metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: kind}
}

func (d *draft) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Name: name, Namespace: d.key.Namespace, Annotations: map[string]string{FromAnnotation: d.origin()}}
}

func (d *draft) origin() string { return d.key.Kind + "/" + d.key.Name }
