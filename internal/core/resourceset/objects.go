package resourceset

import (
	"github.com/fitout-dev/fitout/internal/core/inventory"
	"github.com/fitout-dev/fitout/internal/core/manifest"
)

// Objects are those that one key of a source holds.
type Objects map[string]bool

// Parse lists the objects in a key's text. A set applies nothing from text that does not parse.
func Parse(text []byte) Objects {
	parsed, _ := manifest.Parse(text)
	objects := Objects{}
	for _, object := range parsed {
		objects[RefOf(object).Key()] = true
	}
	return objects
}

// RefOf names an object of a source as the API server would.
func RefOf(object manifest.Object) inventory.Ref {
	ref := inventory.Ref{APIVersion: object.APIVersion, Kind: object.Kind, Namespace: object.Namespace, Name: object.Name}
	if namespaced, known := ref.BuiltinScope(); known && !namespaced {
		ref.Namespace = ""
	}
	return ref
}

// Has reports whether a rendered object is among them. Rendering guesses a namespace for a kind of unknown scope.
func (o Objects) Has(ref inventory.Ref) bool {
	bare := ref
	bare.Namespace = ""
	return o[ref.Key()] || o[bare.Key()]
}
