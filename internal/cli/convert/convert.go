// Package convert turns ClusterResourceSets and the objects of Fleet, CAAPH and Sveltos into Addons and AddonSets.
// It has no client, network or clock of its own.
package convert

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	addonsv1 "sigs.k8s.io/cluster-api/api/addons/v1beta2"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/cli/input"
	"github.com/fitout-dev/fitout/internal/core/manifest"
	"github.com/fitout-dev/fitout/internal/core/resourceset"
	"github.com/fitout-dev/fitout/internal/core/seq"
	"github.com/fitout-dev/fitout/internal/kube/fleet"
)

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

// Result is what objects convert to. An object becomes at most one set, with one Addon, or several if one cannot hold the content.
type Result struct {
	Addons []v1alpha1.Addon
	Sets   []v1alpha1.AddonSet
	Notes  []Note
	// printed has the Addons and sets in the order of the output.
	printed []any
}

// YAML writes the objects as a stream for Git, each set after its Addons.
func (r Result) YAML() ([]byte, error) {
	var stream []byte
	for _, object := range r.printed {
		document, err := manifest.MarshalYAML(object)
		if err != nil {
			return nil, fmt.Errorf("write the result as YAML: %w", err)
		}
		stream = append(append(stream, "---\n"...), document...)
	}
	return stream, nil
}

// LeftOut reports whether any note says that something was left out.
func (r Result) LeftOut() bool {
	return slices.ContainsFunc(r.Notes, func(n Note) bool { return n.LeftOut })
}

// Convertible lists the objects of a tree that Tree converts. Of two definitions of one object, it has the last.
func Convertible(tree *input.Tree) []*unstructured.Unstructured {
	var found []*unstructured.Unstructured
	for _, object := range tree.Others {
		if !isConvertible(object) {
			continue
		}
		if len(found) > 0 && keyOf(found[len(found)-1]) == keyOf(object) {
			found = found[:len(found)-1]
		}
		found = append(found, object)
	}
	return found
}

var convertibleKinds = map[string]schema.GroupVersion{
	kindResourceSet: addonsv1.GroupVersion, kindBundle: fleet.GroupVersion, "HelmApp": fleet.GroupVersion, "HelmOp": fleet.GroupVersion,
	kindChartProxy: {Group: addonsv1.GroupVersion.Group, Version: "v1alpha1"}, kindClusterProfile: sveltosVersion, kindProfile: sveltosVersion,
}

func isConvertible(object *unstructured.Unstructured) bool {
	version, ok := convertibleKinds[object.GetKind()]
	return ok && version.Group == object.GroupVersionKind().Group
}

// Tree converts every object of an input, and resolves the conflicts between them.
// It fails if there is nothing to convert, or an option is wrong.
func Tree(tree *input.Tree, options Options) (Result, error) {
	var drafts []*draft
	var fleetObjects []*fleetObject
	var profiles []*profile
	clusters := clustersOf(tree)
	for _, object := range Convertible(tree) {
		d := newDraft(object, tree, options)
		switch d.key.Kind {
		case kindResourceSet:
			d.readResourceSet(object)
		case kindChartProxy:
			d.readChartProxy(object)
		case kindClusterProfile, kindProfile:
			profiles = append(profiles, &profile{draft: d, object: object})
			continue
		default:
			fleetObjects = append(fleetObjects, d.readFleet(object, clusters))
		}
		drafts = append(drafts, d)
	}
	profiles = readProfiles(profiles, clusters)
	for _, p := range profiles {
		drafts = append(drafts, p.draft)
	}
	result := Result{Notes: nearMisses(tree)}
	if len(drafts)+len(result.Notes) == 0 {
		return Result{}, errors.New("the input has no ClusterResourceSet, HelmApp, HelmOp, Bundle, HelmChartProxy, ClusterProfile or Profile; give the files that hold them with -f")
	}
	if err := options.check(drafts); err != nil {
		return Result{}, err
	}
	resolveConflicts(drafts, clusters)
	for _, d := range drafts {
		if d.key.Kind != kindResourceSet {
			d.check()
		}
	}
	for _, f := range fleetObjects {
		f.readDependencies(fleetObjects)
	}
	for _, p := range profiles {
		p.readDependencies(profiles)
		p.keepBootstrap()
	}
	for _, d := range drafts {
		d.finish(&result)
	}
	return result, nil
}

// ResourceSet converts one ClusterResourceSet, whose sources are in the tree. It gives the names that Tree gives.
func ResourceSet(crs *unstructured.Unstructured, tree *input.Tree) Result {
	d := newDraft(crs, tree, Options{})
	d.readResourceSet(crs)
	var result Result
	d.finish(&result)
	return result
}

// draft is one object on its way to an add-on.
type draft struct {
	// key has the namespace of the result, and subject that of the object, which a ClusterProfile lacks.
	key, subject input.Key
	tree         *input.Tree
	options      Options
	notes        []Note
	// abandoned says that nothing is printed for the object.
	abandoned bool
	// passedOver says that the object needs no add-on, so printing nothing is no loss.
	passedOver bool
	// gaveUp says that another set delivers some of its objects in its place.
	gaveUp bool
	// narrowed says that the set selects too many clusters, and the Addons' skip leaves the others out.
	narrowed bool

	name string
	// addon and entry hold what all the parts share.
	addon v1alpha1.AddonSpec
	entry v1alpha1.Entry
	set   v1alpha1.AddonSetSpec
	parts []part
	// charts are those that the parts install.
	charts []software
	// sources are a ClusterResourceSet's. They become steps last, when it is known what other sets deliver.
	sources []*source
	// fetched has the ConfigMaps and Secrets behind them.
	fetched input.Tree
}

// part is one of the add-ons that an object becomes.
type part struct {
	// key, if set, names the part in place of its position, so that it keeps its name when others come and go.
	key   string
	spec  v1alpha1.AddonSpec
	entry v1alpha1.Entry
	// after has the places of the other parts that it waits for.
	after []int
}

func newDraft(object *unstructured.Unstructured, tree *input.Tree, options Options) *draft {
	d := &draft{key: keyOf(object), subject: keyOf(object), tree: tree, options: options}
	if d.key.Kind == kindClusterProfile {
		d.key.Namespace, d.subject.Namespace = metav1.NamespaceDefault, object.GetNamespace()
	}
	return d
}

func keyOf(object *unstructured.Unstructured) input.Key {
	return input.Key{Kind: object.GetKind(), Namespace: cmp.Or(object.GetNamespace(), metav1.NamespaceDefault), Name: object.GetName()}
}

// find returns the object of that name in the draft's namespace, or nil.
func find[T any, P interface {
	*T
	metav1.Object
}](d *draft, objects []T, name string) P {
	for i := range objects {
		if object := P(&objects[i]); object.GetName() == name && object.GetNamespace() == d.key.Namespace {
			return object
		}
	}
	return nil
}

func (d *draft) note(leftOut bool, format string, args ...any) {
	position := d.tree.Position(d.subject.Kind, d.subject.Namespace, d.subject.Name)
	d.notes = withAll(d.notes, Note{Object: d.subject.String(), Message: fmt.Sprintf(format, args...), LeftOut: leftOut, Position: position})
}

// tell adds advice for the user.
func (d *draft) tell(format string, args ...any) { d.note(false, format, args...) }

// leaveOut says that the result lacks something which the object has.
func (d *draft) leaveOut(format string, args ...any) { d.note(true, format, args...) }

// hold reports that something which the running release needs is left out, and pauses the entry until the user adds it.
func (d *draft) hold(format string, args ...any) {
	d.entry.Paused = true
	d.leaveOut(format+"; then take paused: true off the entry", args...)
}

// abandon says why the object is not converted at all.
func (d *draft) abandon(format string, args ...any) {
	d.abandoned = true
	d.note(true, "not converted: "+format, args...)
}

// check validates the result as plan will, because other tools accept names, URLs and sizes that fitout's schema does not.
func (d *draft) check() {
	if d.abandoned {
		return
	}
	var trial Result
	d.assemble(&trial)
	text, err := trial.YAML()
	if err == nil {
		_, err = input.Read([]string{"-"}, bytes.NewReader(text))
	}
	if problems, ok := errors.AsType[input.Problems](err); ok {
		for _, problem := range problems {
			d.abandon("the %s would be invalid: %s: %s", problem.Object.Kind, problem.Field, problem.Message)
		}
	} else if err != nil {
		d.abandon("%v", err)
	}
}

// finish adds the draft's objects and notes to the result.
func (d *draft) finish(result *Result) {
	if !d.abandoned && d.key.Kind == kindResourceSet {
		d.parts = d.pack()
	}
	printed := !d.abandoned && len(d.parts) > 0
	if printed {
		d.assemble(result)
	}
	for _, note := range d.notes {
		// With nothing printed, advice would only bury the reason why. A ClusterProfile has a draft for each namespace.
		if (printed || note.LeftOut || d.passedOver) && !slices.Contains(result.Notes, note) {
			result.Notes = append(result.Notes, note)
		}
	}
}

// assemble makes an Addon of each part, and the set that lists them.
func (d *draft) assemble(result *Result) {
	set := v1alpha1.AddonSet{TypeMeta: typeOf("AddonSet"), ObjectMeta: d.meta(d.name), Spec: d.set}
	for i, p := range d.parts {
		p.entry.Name, p.entry.Controls = d.partName(i), d.entry.Controls
		p.entry.DriftPolicy = cmp.Or(p.entry.DriftPolicy, d.entry.DriftPolicy)
		p.spec.Description, p.spec.Bootstrap, p.spec.DependsOn = d.addon.Description, d.addon.Bootstrap || p.spec.Bootstrap, withAll(d.addon.DependsOn, seq.Map(p.after, d.partName)...)
		if i == 0 || p.spec.Skip != "" { // a cluster takes one add-on of a role
			p.spec.Role = cmp.Or(p.spec.Role, d.addon.Role)
		}
		set.Spec.Addons = append(set.Spec.Addons, p.entry)
		addon := v1alpha1.Addon{TypeMeta: typeOf("Addon"), ObjectMeta: d.meta(p.entry.Name), Spec: p.spec}
		result.Addons, result.printed = append(result.Addons, addon), append(result.printed, addon)
	}
	result.Sets, result.printed = append(result.Sets, set), append(result.printed, set)
}

func typeOf(kind string) metav1.TypeMeta {
	return metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: kind}
}

func (d *draft) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Name: name, Namespace: d.key.Namespace, Annotations: map[string]string{resourceset.FromAnnotation: d.origin()}}
}

func (d *draft) origin() string { return d.key.Kind + "/" + d.key.Name }
