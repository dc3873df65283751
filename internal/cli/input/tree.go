// Package input reads what follows -f: files, folders, kustomizations and standard input.
package input

import (
	"fmt"

	"go.yaml.in/yaml/v3"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/manifest"
	"github.com/fitout-dev/fitout/internal/core/revision"
)

// Tree is all the objects of one input. Each list is sorted, so the order of files and documents does not show.
type Tree struct {
	Sets          []v1alpha1.AddonSet
	Addons        []v1alpha1.Addon
	ClusterAddons []v1alpha1.ClusterAddons
	ConfigMaps    []corev1.ConfigMap
	// Secrets have their stringData folded into Data.
	Secrets    []corev1.Secret
	Namespaces []corev1.Namespace
	// Others are all other objects: Clusters, ClusterClasses, providers' objects, ClusterResourceSets, Fleet's objects.
	Others []*unstructured.Unstructured
	// Folders are those that bundle steps name, by that name.
	Folders map[string]Folder
	// Broken says, with the position, why a ConfigMap or Secret is not in its list. Whoever refers to one reports it.
	Broken   map[Key]string
	Warnings []string
	// Files are the real paths of what was read. Links and kustomizations lead beyond the paths that were given.
	Files []string
	// Encrypted are the ConfigMaps and Secrets that SOPS has encrypted, with their keys' ciphertext. They are in no list.
	Encrypted map[Key]revision.Source
	// Live says that the objects were read from a management cluster, so a Secret that is not among them does not exist.
	Live bool
	// Skipped are the objects that were passed over with a warning, for want of a name or for bad syntax. Whoever needs one reports it.
	Skipped Problems

	origins map[Key]origin
}

// Key identifies an object in a Tree.
type Key struct{ Kind, Namespace, Name string }

// String returns "Kind namespace/name", without the parts that are not known.
func (k Key) String() string {
	switch {
	case k.Name == "":
		return k.Kind
	case k.Namespace == "":
		return k.Kind + " " + k.Name
	}
	return k.Kind + " " + k.Namespace + "/" + k.Name
}

// Position is a place in the input. Line is 0 for a file as a whole.
type Position struct {
	File string
	Line int
}

// String returns "file:line".
func (p Position) String() string {
	if p.Line == 0 {
		return p.File
	}
	return fmt.Sprintf("%s:%d", p.File, p.Line)
}

// Position returns the line of an object, or the nearest line of a field in an Addon or AddonSet, with list indexes as "0".
// It is zero for an object that was not read.
func (t *Tree) Position(kind, namespace, name string, field ...string) Position {
	position, _ := t.origins[Key{kind, namespace, name}].find(field)
	return position
}

// place is an object or a patch as it stands in a file.
type place struct {
	Position
	node *yaml.Node
}

// origin is where an object comes from. One that kustomize built has a place for its source and for each patch,
// and one that kustomize generated has none.
type origin struct {
	Position
	places []place
}

// find returns the position that matches the longest part of a field's path, and the field's node if the whole path matches.
func (o origin) find(field []string) (best Position, value *yaml.Node) {
	best, bestDepth := o.Position, 1
	for _, at := range o.places {
		for depth := len(field); depth >= bestDepth; depth-- {
			if node, line := manifest.Find(at.node, field[:depth]...); node != nil {
				best, bestDepth = Position{at.File, line}, depth
				if depth == len(field) {
					value = node
				}
			}
		}
	}
	return best, value
}
