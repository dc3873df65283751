package render

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	jsonv2 "github.com/go-json-experiment/json"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fitout-dev/fitout/internal/core/inventory"
	"github.com/fitout-dev/fitout/internal/core/manifest"
	"github.com/fitout-dev/fitout/internal/core/seq"
)

// Object is one rendered object. Its Ref has the namespace that it will land in; its JSON is as it was written.
type Object struct {
	inventory.Ref
	JSON []byte
	// Secret says that it holds content which must not be shown.
	Secret bool
	// InCRDs says that it is from a chart's crds folder, which Helm only installs. Patched says that a patch has changed it.
	InCRDs, Patched bool
	// Generated is set if the chart makes it anew at each render. It is its Document before any patch.
	Generated string
	// needsNamespace says that JSON lacks a namespace which the object is known to get.
	needsNamespace bool
}

// Unstructured decodes the object, with the namespace that it lands in where that is known.
func (o Object) Unstructured() (*unstructured.Unstructured, error) {
	decoded := &unstructured.Unstructured{}
	if err := decoded.UnmarshalJSON(o.JSON); err != nil {
		return nil, fmt.Errorf("%s cannot be decoded", o.Describe())
	}
	if o.needsNamespace {
		decoded.SetNamespace(o.Namespace)
	}
	return decoded, nil
}

func marked(parsed []manifest.Object, secret bool) []Object {
	objects := make([]Object, len(parsed))
	for i, p := range parsed {
		objects[i] = Object{Ref: inventory.Ref{APIVersion: p.APIVersion, Kind: p.Kind, Namespace: p.Namespace, Name: p.Name}, JSON: p.JSON}
		objects[i].Secret = secret || objects[i].IsSecret() && hasData(p.JSON)
	}
	return objects
}

// markChanged marks as secret each object that comes out differently without the secret values.
// That finds them however a template encodes them.
func markChanged(parsed, public []manifest.Object) []Object {
	objects := marked(parsed, false)
	for i := range objects {
		same := slices.ContainsFunc(public, func(p manifest.Object) bool { return bytes.Equal(p.JSON, objects[i].JSON) })
		objects[i].Secret = objects[i].Secret || !same
	}
	return objects
}

func hasData(secret []byte) bool {
	var fields struct{ Data, StringData map[string]string }
	if json.Unmarshal(secret, &fields) != nil {
		return true
	}
	values := slices.AppendSeq(slices.Collect(maps.Values(fields.Data)), maps.Values(fields.StringData))
	return slices.ContainsFunc(values, func(value string) bool { return value != "" })
}

// placeObjects gives each object the namespace that it lands in, drops exact repeats and refuses other ones.
func placeObjects(releases []Release) error {
	var crds []Object
	for _, release := range releases {
		crds = append(crds, release.crds()...)
	}
	type place struct {
		step string
		json []byte
	}
	seen := map[string]place{}
	names := map[string]string{}
	for r := range releases {
		release := &releases[r]
		for _, name := range []string{"the name " + release.Step, "release " + release.Namespace + "/" + release.Name} {
			if other, taken := names[name]; taken {
				return fmt.Errorf("steps %s and %s both have %s; rename one", other, release.Step, name)
			}
			names[name] = release.Step
		}
		kept := release.Objects[:0]
		for _, object := range release.Objects {
			object.place(release.Namespace, crds)
			first, repeated := seen[object.Key()]
			if !repeated {
				seen[object.Key()] = place{release.Step, object.JSON}
				kept = append(kept, object)
			} else if release.Chart != nil && first.step != release.Step || !bytes.Equal(first.json, object.JSON) && release.Chart == nil {
				return fmt.Errorf("%s is rendered twice, by step %s and by step %s; remove one", object.Describe(), first.step, release.Step)
			}
		}
		release.Objects = kept
	}
	return nil
}

// Placed names objects as they land in a release's namespace.
func Placed(parsed []manifest.Object, namespace string) []inventory.Ref {
	var refs []inventory.Ref
	for _, object := range marked(parsed, false) {
		object.place(namespace, nil)
		refs = append(refs, object.Ref)
	}
	return refs
}

// place gives the object the namespace that it lands in. crds are the add-on's own, which say whether their kinds have one.
func (o *Object) place(defaultNamespace string, crds []Object) {
	namespaced, known := o.BuiltinScope()
	for i := len(crds) - 1; i >= 0 && !known; i-- {
		if strings.HasSuffix(crds[i].Name, "."+o.Group()) {
			var kind string
			kind, namespaced = definedBy(crds[i].JSON)
			known = kind == o.Kind
		}
	}
	switch {
	case known && !namespaced:
		o.Namespace = ""
	case o.Namespace == "":
		// For a kind of unknown scope this is a guess, which the API server ignores if it is wrong.
		o.Namespace, o.needsNamespace = defaultNamespace, known
	}
}

// ClusterScoped reports whether one of the releases' CRDs says that an object has no namespace.
func ClusterScoped(releases []Release, ref inventory.Ref) bool {
	return slices.ContainsFunc(releases, func(release Release) bool {
		object := Object{Ref: ref}
		object.place(release.Namespace, release.crds())
		return object.Namespace == ""
	})
}

// definedBy reads a CRD's kind and scope.
func definedBy(crd []byte) (kind string, namespaced bool) {
	var fields struct {
		Spec struct {
			Names struct{ Kind string }
			Scope string
		}
	}
	_ = jsonv2.Unmarshal(crd, &fields, jsonv2.MatchCaseInsensitiveNames(true)) // a malformed one defines no kind
	return fields.Spec.Names.Kind, fields.Spec.Scope != "Cluster"
}

func (r Release) crds() []Object {
	return slices.DeleteFunc(slices.Clone(r.Objects), func(o Object) bool { return !o.IsCRD() })
}

// Inventory lists the objects of a release as ClusterAddons records them.
func (r Release) Inventory() []string {
	lines := seq.Map(r.Objects, Object.String)
	slices.Sort(lines)
	return lines
}
