package convert_test

// This file says what Cluster API's controller does with a ClusterResourceSet. It uses none of fitout's code.

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"
)

type object = map[string]any

func readStream(text []byte) ([]object, error) {
	var objects []object
	reader := utilyaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(text)))
	for {
		document, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return objects, nil
		}
		var o object
		if err == nil {
			err = yaml.Unmarshal(document, &o)
		}
		if err != nil {
			return nil, err
		}
		if o != nil {
			objects = append(objects, o)
		}
	}
}

// applied is a cluster after the controller has finished.
type applied struct {
	objects map[string]object
	// failed are the sources that it could not read, and lists the Lists that it could not create.
	failed []string
	lists  []object
}

func identity(o object) string {
	group, _, _ := strings.Cut(textAt(o, "apiVersion"), "/")
	return fmt.Sprint(group, " ", o["kind"], " ", textAt(o, "metadata", "namespace"), "/", textAt(o, "metadata", "name"))
}

func namespaceOf(o object) string { return cmp.Or(textAt(o, "metadata", "namespace"), "default") }

func applyResourceSet(crs object, world []object) applied {
	result := applied{objects: map[string]object{}}
	for _, ref := range listAt(crs, "spec", "resources") {
		i := slices.IndexFunc(world, func(o object) bool {
			return o["kind"] == ref["kind"] && textAt(o, "metadata", "name") == ref["name"] && namespaceOf(o) == namespaceOf(crs)
		})
		if i >= 0 && ref["kind"] == "Secret" && world[i]["type"] != "addons.cluster.x-k8s.io/resource-set" {
			return applied{objects: map[string]object{}, failed: []string{textAt(ref, "name")}}
		}
		objects, err := []object(nil), errors.New("not found")
		if i >= 0 {
			objects, err = objectsIn(world[i])
		}
		if err != nil {
			result.failed = append(result.failed, textAt(ref, "name"))
		}
		for _, o := range objects {
			if _, exists := result.objects[identity(o)]; o["kind"] == "List" {
				result.lists = append(result.lists, o)
			} else if textAt(o, "kind") != "" && (!exists || textAt(crs, "spec", "strategy") == "Reconcile") {
				result.objects[identity(o)] = o
			}
		}
	}
	return result
}

func objectsIn(source object) ([]object, error) {
	values, err := storedData(source)
	if err != nil {
		return nil, err
	}
	var all []object
	for _, key := range slices.Sorted(maps.Keys(values)) {
		var objects []object
		switch value := values[key]; {
		case len(value) < 32:
			return nil, io.EOF
		case bytes.HasPrefix(bytes.TrimSpace(value[:32]), []byte("[")):
			if json.Unmarshal(value, &objects) != nil {
				objects = nil
			}
		default:
			if objects, err = readStream(value); err != nil {
				return nil, err
			}
		}
		all = append(all, objects...)
	}
	return all, nil
}

// storedData is a source's data as the API server keeps it.
func storedData(source object) (map[string][]byte, error) {
	values := map[string][]byte{}
	for key := range mapAt(source, "data") {
		values[key] = []byte(textAt(source, "data", key))
		if source["kind"] == "Secret" {
			var err error
			if values[key], err = base64.StdEncoding.DecodeString(string(values[key])); err != nil {
				return nil, err
			}
		}
	}
	for key := range mapAt(source, "stringData") {
		values[key] = []byte(textAt(source, "stringData", key))
	}
	if len(values) == 0 {
		return nil, errors.New("no data")
	}
	return values, nil
}
