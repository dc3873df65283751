package fleet

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	fleetapi "github.com/rancher/fleet/pkg/apis/fleet.cattle.io/v1alpha1"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/inventory"
	"github.com/fitout-dev/fitout/internal/core/manifest"
	"github.com/fitout-dev/fitout/internal/core/render"
)

const (
	// compressFrom keeps small Bundles readable.
	compressFrom = 32 << 10
	chartFolder  = "chart"
	wrapperValue = "manifests"

	// inertHookAnnotation replaces that of a hook in plain manifests: Helm 4 would run such an object as a hook, or never create it.
	inertHookAnnotation = v1alpha1.Prefix + "inert-hook"
)

func (b *Builder) manifestFiles(objects []render.Object) ([]fleetapi.BundleResource, error) {
	hash := sha256.New()
	for _, object := range objects {
		hash.Write(object.JSON)
	}
	return b.files.Get(string(hash.Sum(nil)), func() ([]fleetapi.BundleResource, error) {
		text, err := manifestText(objects)
		if err != nil {
			return nil, err
		}
		// Fleet reads only files with such a suffix, and runs nothing outside templates/ through Helm's templating.
		return []fleetapi.BundleResource{resource("manifests.yaml", text, len(text) >= compressFrom)}, nil
	})
}

func manifestText(objects []render.Object) ([]byte, error) {
	text := []byte("---\n")
	for i, object := range objects {
		document, err := withInertHook(object)
		if err == nil {
			document, err = helmProof(document)
		}
		if err != nil {
			return nil, fmt.Errorf("%s cannot be written as YAML", object.Describe())
		}
		if i > 0 {
			text = append(text, "---\n"...)
		}
		text = append(text, document...)
	}
	return text, nil
}

// helmProof converts JSON to YAML that Helm leaves as it is: Helm trims each document, and deletes the text "<no value>".
func helmProof(object []byte) ([]byte, error) {
	document, err := manifest.ToYAML(object)
	if bytes.HasSuffix(document, []byte("\n\n")) || bytes.HasSuffix(document, []byte(" \n")) || bytes.Contains(document, []byte("<no value>")) {
		return manifest.ToQuotedYAML(object)
	}
	return document, err
}

func withInertHook(object render.Object) ([]byte, error) {
	if !bytes.Contains(object.JSON, []byte(`"`+inventory.HookAnnotation+`"`)) {
		return object.JSON, nil
	}
	decoded, err := object.Unstructured()
	if err != nil {
		return nil, err
	}
	annotations := decoded.GetAnnotations()
	if hook, ok := annotations[inventory.HookAnnotation]; ok {
		delete(annotations, inventory.HookAnnotation)
		annotations[inertHookAnnotation] = hook
		decoded.SetAnnotations(annotations)
	}
	return json.Marshal(decoded.Object)
}

func (b *Builder) chartFiles(chart *render.Chart) ([]fleetapi.BundleResource, error) {
	return b.files.Get(chart.Digest, func() ([]fleetapi.BundleResource, error) {
		total := 0
		for _, content := range chart.Files {
			total += len(content)
		}
		var files []fleetapi.BundleResource
		for _, name := range slices.Sorted(maps.Keys(chart.Files)) {
			content := chart.Files[name]
			files = append(files, resource(chartFolder+"/"+name, content, total >= compressFrom && len(content) > 512))
		}
		return files, nil
	})
}

// wrapperChart prints one value as it is, so that manifests can come from a Secret on the workload cluster.
func wrapperChart() []fleetapi.BundleResource {
	return []fleetapi.BundleResource{
		{Name: "Chart.yaml", Content: "apiVersion: v2\nname: fitout-manifests\nversion: 1.0.0\n"},
		{Name: "templates/manifests.yaml", Content: "{{ .Values." + wrapperValue + " }}\n"},
	}
}

func wrapperValues(objects []render.Object) (map[string]any, error) {
	text, err := manifestText(objects)
	// Helm 4 takes the last line break off a block of text that a separator follows.
	if bytes.Contains(text, []byte("|\n")) {
		text = bytes.ReplaceAll(text, []byte("\n---\n"), []byte("\n#\n---\n"))
	}
	return map[string]any{wrapperValue: string(text)}, err
}

func resource(name string, content []byte, compress bool) fleetapi.BundleResource {
	if !compress && utf8.Valid(content) {
		return fleetapi.BundleResource{Name: name, Content: string(content)}
	}
	// None of this can fail: the level is valid, and the writes go to memory.
	var packed bytes.Buffer
	writer, _ := gzip.NewWriterLevel(&packed, gzip.BestCompression)
	_, _ = writer.Write(content)
	_ = writer.Close()
	return fleetapi.BundleResource{Name: name, Encoding: "base64+gz", Content: base64.StdEncoding.EncodeToString(packed.Bytes())}
}

// contentPaths are JSON pointers to all of an object that can hold content.
func contentPaths(object render.Object) []string {
	paths := []string{"/metadata/annotations", "/metadata/labels"}
	if object.IsSecret() {
		return append(paths, "/data", "/stringData")
	}
	var fields map[string]json.RawMessage
	_ = json.Unmarshal(object.JSON, &fields) // it was parsed as an object before
	for _, field := range slices.Sorted(maps.Keys(fields)) {
		if field != "apiVersion" && field != "kind" && field != "metadata" {
			paths = append(paths, "/"+strings.NewReplacer("~", "~0", "/", "~1").Replace(field))
		}
	}
	return paths
}
