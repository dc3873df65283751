// Package input reads what follows -f: files, folders, kustomizations and standard input.
package input

import (
	"fmt"
	"sync"

	"go.yaml.in/yaml/v3"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/manifest"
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
	// Broken says, with the position, why a ConfigMap or Secret is not in its list. Whoever refers to one reports it.
	Broken   map[Key]string
	Warnings []string
	// Skipped are the objects that were passed over with a warning, for want of a name or for bad syntax. Whoever needs one reports it.
	Skipped Problems

	origins map[Key]origin
	locator *locator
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

// Position returns the nearest known line of an object or of a field in it, with list indexes as "0".
// It is zero for an object that was not read.
func (t *Tree) Position(kind, namespace, name string, field ...string) Position {
	from, ok := t.origins[Key{kind, namespace, name}]
	if !ok {
		return Position{}
	}
	return t.locator.position(from, field)
}

// place is where one object's text is.
type place struct {
	Position
	document manifest.Document
	item     int
}

// origin is where an object comes from. Out of a kustomization that is its source and its patches,
// or no place at all for a generated object.
type origin struct {
	Position
	places []place
}

// locator finds fields by parsing a document again: parse trees are too large to keep.
// It holds the last one, since a List is one document for many objects.
type locator struct {
	mutex sync.Mutex
	text  []byte
	items []*yaml.Node
}

func (l *locator) remember(document manifest.Document, items []*yaml.Node) {
	l.text, l.items = document.Text, items
}

func (l *locator) node(at place) *yaml.Node {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if len(l.text) == 0 || &l.text[0] != &at.document.Text[0] {
		items, err := at.document.Items(lenientEncoder())
		if err != nil {
			return nil
		}
		l.remember(at.document, items)
	}
	return l.items[at.item]
}

func (l *locator) position(from origin, field []string) Position {
	position, _ := l.find(from, field)
	return position
}

// find returns the place that has the most of a field's path, and the field's node if it has it all.
func (l *locator) find(from origin, field []string) (Position, *yaml.Node) {
	best, bestDepth := from.Position, 0
	if len(field) == 0 {
		return best, nil
	}
	var value *yaml.Node
	for _, at := range from.places {
		root := l.node(at)
		for depth := len(field); root != nil && depth >= max(bestDepth, 1); depth-- {
			if node, line := manifest.Find(root, field[:depth]...); node != nil {
				best, bestDepth = Position{at.File, line}, depth
				if depth == len(field) {
					value = node
				}
				break
			}
		}
	}
	return best, value
}

func lenientEncoder() *manifest.Encoder {
	return &manifest.Encoder{OnDuplicate: func(*manifest.Error) {}}
}
