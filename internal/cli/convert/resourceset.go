package convert

import (
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	addonsv1 "sigs.k8s.io/cluster-api/api/addons/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/cli/input"
	"github.com/fitout-dev/fitout/internal/core/manifest"
	"github.com/fitout-dev/fitout/internal/core/resourceset"
	"github.com/fitout-dev/fitout/internal/core/words"
)

const kindResourceSet = resourceset.Kind

// Objects lists what a ClusterResourceSet delivers, in its order, each object once and with lists flattened.
// It passes over what ResourceSet reports as missing or malformed, as the set's controller does.
func Objects(crs *unstructured.Unstructured, tree *input.Tree) ([]manifest.Object, error) {
	d := newDraft(crs, tree, Options{})
	spec, ok := d.resourceSetSpec(crs)
	if !ok {
		return nil, fmt.Errorf("%s: %s", d.key, d.notes[len(d.notes)-1].Message)
	}
	if err := d.readSources(spec); err != nil {
		return nil, fmt.Errorf("%s: %w", d.key, err)
	}
	return d.objects(), nil
}

func (d *draft) readResourceSet(crs *unstructured.Unstructured) {
	spec, ok := d.resourceSetSpec(crs)
	if !ok || !d.checkSelector("spec.clusterSelector", &spec.ClusterSelector) {
		return
	}
	if isEmpty(&spec.ClusterSelector) {
		d.abandon("spec.clusterSelector is empty, which matches no cluster here and every cluster in an AddonSet; give it a label")
		return
	}
	d.set.Clusters.Selector = &spec.ClusterSelector
	d.entry.Adopt = true
	if appliesOnce(spec) {
		d.entry.SyncPolicy = v1alpha1.SyncOnce
	}
	_ = d.readSources(spec) // it has made a note of each error
	d.chooseName()
	d.guess(d.objects())
	d.reportNamespaceless()
	if _, paused := crs.GetAnnotations()[clusterv1.PausedAnnotation]; paused {
		d.tell("it is paused, and the AddonSet is not; set spec.paused there to hold it too")
	}
}

// resourceSetSpec reads any API version: the spec has never changed.
func (d *draft) resourceSetSpec(crs *unstructured.Unstructured) (spec addonsv1.ClusterResourceSetSpec, ok bool) {
	if !d.decodeSpec(crs, &spec) {
		return spec, false
	}
	if !appliesOnce(spec) && spec.Strategy != string(addonsv1.ClusterResourceSetStrategyReconcile) {
		d.abandon("spec.strategy is %q; use ApplyOnce or Reconcile", spec.Strategy)
	}
	return spec, !d.abandoned
}

func appliesOnce(spec addonsv1.ClusterResourceSetSpec) bool {
	return spec.Strategy == "" || spec.Strategy == string(addonsv1.ClusterResourceSetStrategyApplyOnce)
}

func isEmpty(selector *metav1.LabelSelector) bool {
	return selector == nil || len(selector.MatchLabels)+len(selector.MatchExpressions) == 0
}

// readSources makes a note of every fault. It returns only those that stop Cluster API's controller too,
// or that keep a source from being read.
func (d *draft) readSources(spec addonsv1.ClusterResourceSetSpec) error {
	var errs []error
	for i, ref := range spec.Resources {
		if slices.Index(spec.Resources, ref) < i {
			continue
		}
		s := &source{ResourceRef: ref, namespace: d.key.Namespace}
		keys, err := d.fetch(s)
		switch {
		case err != nil:
			d.leaveOut("%s is left out: %v", s, err)
			errs = append(errs, fmt.Errorf("%s: %w", s, err))
		case keys == nil && variable.MatchString(ref.Name):
			d.leaveOut("%s is left out: %s", s, substitute)
		case keys == nil:
			d.leaveOut("%s is left out: it was not found; add it, then convert again", s)
		case d.parse(s, keys):
			d.sources = append(d.sources, s)
		}
	}
	d.dropRepeats(appliesOnce(spec))
	return errors.Join(errs...)
}

// dropRepeats keeps one definition of each object: the one that the ClusterResourceSet leaves on the cluster.
func (d *draft) dropRepeats(firstWins bool) {
	winners := map[string]manifest.Object{}
	for _, object := range d.objects() {
		if _, seen := winners[refOf(object).Key()]; !seen || !firstWins {
			winners[refOf(object).Key()] = object
		}
	}
	which := map[bool]string{true: "first", false: "last"}[firstWins]
	kept := map[string]bool{}
	for _, s := range d.sources {
		s.objects = slices.DeleteFunc(s.objects, func(object manifest.Object) bool {
			key := refOf(object).Key()
			if !slices.Equal(winners[key].JSON, object.JSON) {
				s.omit(fmt.Sprintf("a second, different %s (the %s one wins)", refOf(object).Describe(), which))
				return true
			}
			repeated := kept[key] // the renderer drops exact repeats too
			kept[key] = true
			if repeated {
				s.repeats = append(s.repeats, object)
			}
			return repeated
		})
	}
}

func (d *draft) objects() []manifest.Object {
	var objects []manifest.Object
	for _, s := range d.sources {
		objects = append(objects, s.objects...)
	}
	return objects
}

func (d *draft) reportNamespaceless() {
	var names []string
	for _, object := range d.objects() {
		if namespaced, _ := refOf(object).BuiltinScope(); namespaced && object.Namespace == "" {
			names = append(names, object.Kind+" "+object.Name)
		}
	}
	if len(names) > 0 {
		d.tell("no namespace is set on %s; a ClusterResourceSet fails on that, and fitout uses default unless the Addon sets spec.namespace", words.Some(names))
	}
}
