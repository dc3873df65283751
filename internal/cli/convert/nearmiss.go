package convert

import (
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fitout-dev/fitout/internal/cli/input"
	"github.com/fitout-dev/fitout/internal/core/words"
)

// isPeer reports whether an object is another tool's way to give clusters their add-ons.
func isPeer(object *unstructured.Unstructured) bool {
	switch object.GroupVersionKind().GroupKind().String() {
	case "ApplicationSet.argoproj.io":
		return true
	case "HelmRelease.helm.toolkit.fluxcd.io", "Kustomization.kustomize.toolkit.fluxcd.io":
		// Without a kubeconfig it is for the management cluster itself.
		_, remote, _ := unstructured.NestedFieldNoCopy(object.Object, "spec", "kubeConfig")
		return remote
	}
	return false
}

// nearMisses reports the objects of other tools, and those that would be converted but for a slip in their syntax, name, kind or apiVersion.
func nearMisses(tree *input.Tree) []Note {
	var notes []Note
	leaveOut := func(object *unstructured.Unstructured, why string) {
		key := keyOf(object)
		notes = append(notes, Note{Object: key.String(), LeftOut: true, Position: tree.Position(key.Kind, key.Namespace, key.Name), Message: "not converted: " + why})
	}
	for _, skipped := range tree.Skipped {
		if _, ok := convertibleKinds[skipped.Object.Kind]; ok {
			notes = append(notes, Note{Object: skipped.Object.String(), LeftOut: true, Position: skipped.Position, Message: "not converted: " + skipped.Message})
		}
	}
	for _, object := range tree.Others {
		if isPeer(object) {
			leaveOut(object, "fitout cannot convert this kind; write an Addon and an AddonSet for it")
		}
		group, _, _ := strings.Cut(object.GetAPIVersion(), "/")
		for kind, version := range convertibleKinds {
			nearKind := strings.EqualFold(object.GetKind(), kind) || words.Slip(object.GetKind(), kind)
			// Other projects have a kind called Bundle.
			nearGroup := group == version.Group || words.Slip(group, version.Group) || kind == kindResourceSet
			if nearKind && nearGroup && !isConvertible(object) {
				leaveOut(object, "its type is unknown; did you mean apiVersion: "+version.String()+" and kind: "+kind+"?")
			}
		}
	}
	return notes
}
