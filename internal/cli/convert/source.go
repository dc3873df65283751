package convert

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"go.yaml.in/yaml/v3"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	addonsv1 "sigs.k8s.io/cluster-api/api/addons/v1beta2"
	"sigs.k8s.io/cluster-api/util/resource"

	"github.com/fitout-dev/fitout/internal/cli/input"
	"github.com/fitout-dev/fitout/internal/core/inventory"
	"github.com/fitout-dev/fitout/internal/core/manifest"
	"github.com/fitout-dev/fitout/internal/core/resourceset"
)

const (
	kindConfigMap = "ConfigMap"
	kindSecret    = "Secret"
	// shortestValue is how far a ClusterResourceSet peeks into each value. It fails on a shorter one.
	shortestValue = 32
)

var listKind = regexp.MustCompile(`(?m)^kind: *["']?List\b|"kind": *"List"`)

// source is one ConfigMap or Secret of a ClusterResourceSet.
type source struct {
	addonsv1.ResourceRef
	namespace string
	// objects are those that the add-on must get from it.
	objects []manifest.Object
	// omitted names what it holds that must not be delivered. If there is any, the Addon cannot simply refer to it.
	omitted []string
	// repeats are its exact copies of objects that come earlier.
	repeats []manifest.Object
}

func (s *source) String() string { return s.Kind + " " + s.namespace + "/" + s.Name }

func (s *source) isSecret() bool { return s.Kind == kindSecret }

func (s *source) omit(what string) { s.omitted = withAll(s.omitted, what) }

// refOf names an object as the renderer will.
func refOf(object manifest.Object) inventory.Ref {
	ref := resourceset.RefOf(object)
	if namespaced, _ := ref.BuiltinScope(); namespaced && ref.Namespace == "" {
		ref.Namespace = corev1.NamespaceDefault
	}
	return ref
}

// fetch returns the keys that a ClusterResourceSet reads, or nil for a source that does not exist.
func (d *draft) fetch(s *source) (map[string][]byte, error) {
	if message, broken := d.tree.Broken[input.Key{Kind: s.Kind, Namespace: s.namespace, Name: s.Name}]; broken {
		return nil, errors.New(message)
	}
	keys := map[string][]byte{}
	switch s.Kind {
	case kindSecret:
		secret := find(d, d.tree.Secrets, s.Name)
		if secret == nil {
			return nil, nil
		}
		if secret.Type != addonsv1.ClusterResourceSetSecretType {
			return nil, fmt.Errorf("its type is not %s, so the ClusterResourceSet applies nothing at all; set that type, or take it off the list", addonsv1.ClusterResourceSetSecretType)
		}
		d.fetched.Secrets = append(d.fetched.Secrets, *secret)
		maps.Copy(keys, secret.Data)
	case kindConfigMap:
		configMap := find(d, d.tree.ConfigMaps, s.Name)
		if configMap == nil {
			return nil, nil
		}
		d.fetched.ConfigMaps = append(d.fetched.ConfigMaps, *configMap)
		for key, value := range configMap.Data {
			keys[key] = []byte(value)
		}
		for _, key := range slices.Sorted(maps.Keys(configMap.BinaryData)) {
			delete(keys, key)
			s.omit("binaryData key " + key + ", which a ClusterResourceSet does not read")
		}
	default:
		return nil, errors.New("its kind must be ConfigMap or Secret")
	}
	return keys, nil
}

// parse fills in the source's objects, and reports whether it is of any use.
// It drops what a ClusterResourceSet drops: the whole source for bad YAML, the key for a bad JSON array, and else the one bad object.
func (d *draft) parse(s *source, keys map[string][]byte) bool {
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		text := bytes.TrimSpace(keys[key])
		if bytes.HasPrefix(text, []byte("[")) && json.Unmarshal(text, &[]map[string]json.RawMessage{}) != nil {
			d.leaveOut("%s, key %s is left out: it opens with [ and is not a JSON array of objects, so the ClusterResourceSet passes over it in silence; correct it", s, key)
			s.omit("key " + key)
			continue
		}
		objects, faults, err := parseKey(keys[key])
		if err != nil {
			if found := variable.Find(text); bytes.Equal(found, text) && !s.isSecret() {
				err = fmt.Errorf("it is only %s; %s", found, substitute)
			}
			d.leaveOut("%s is left out: key %s: %v", s, key, err)
			return false
		}
		for _, fault := range faults {
			d.leaveOut("%s, key %s: a document is left out: %v", s, key, fault)
			s.omit("a bad document in key " + key)
		}
		if listKind.Match(text) {
			d.tell("%s, key %s has a List, which a ClusterResourceSet fails to create; fitout delivers its items", s, key)
		}
		if len(keys[key]) < shortestValue {
			d.tell("%s, key %s has under %d bytes, so the ClusterResourceSet applies none of that %s; fitout delivers its other keys", s, key, shortestValue, s.Kind)
		}
		s.objects = append(s.objects, inCreationOrder(objects)...)
	}
	if len(s.objects) == 0 {
		d.tell("%s holds no objects", s)
	}
	return true
}

// parseKey returns the objects in a text, and the faults of the mappings that are not objects. Anything worse is an error.
func parseKey(text []byte) (objects []manifest.Object, faults []error, err error) {
	encoder := &manifest.Encoder{OnDuplicate: func(*manifest.Error) {}}
	err = encoder.Each(text, func(item *yaml.Node) error {
		switch object, err := encoder.Object(item); {
		case err == nil:
			objects = append(objects, object)
		case item.Kind == yaml.MappingNode:
			faults = append(faults, err)
		default:
			return err
		}
		return nil
	})
	return objects, faults, err
}

// inCreationOrder sorts one key's objects with Cluster API's own function, which looks at kinds alone.
func inCreationOrder(objects []manifest.Object) []manifest.Object {
	const place = "place"
	stubs := make([]unstructured.Unstructured, len(objects))
	for i, object := range objects {
		stubs[i].Object = map[string]any{"kind": object.Kind, place: i}
	}
	sorted := make([]manifest.Object, len(objects))
	for i, stub := range resource.SortForCreate(stubs) {
		sorted[i] = objects[stub.Object[place].(int)]
	}
	return sorted
}
