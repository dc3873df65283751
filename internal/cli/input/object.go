package input

import (
	"crypto/sha256"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/fitout-dev/fitout/internal/core/manifest"
)

// object is one object of the input, sound or not.
type object struct {
	Key
	apiVersion string
	class      class
	origin     origin
	digest     [sha256.Size]byte
	// value points to the Go type of its list in a Tree. It is nil if the object has a mistake.
	value any
	// malformed (bad fields) and ambiguous (duplicate keys) are the mistakes of a ConfigMap or Secret.
	// They are kept here, because they matter only if an add-on uses it.
	malformed, ambiguous Problems
}

func (o *object) problem(at Position, path fieldPath, message string) Problem {
	return Problem{Position: at, Object: o.Key, Field: path.String(), Message: message}
}

func (r *reader) addObject(node *yaml.Node, from origin) {
	o, mistake := identify(node, from)
	if o.Kind != "Addon" && o.Kind != "AddonSet" {
		// Parse trees are large, and only these two kinds are asked for a field's line later.
		defer func() { o.origin.places = nil }()
	}
	if r.readEncrypted(o, node) {
		return
	}
	data, ok := r.encode(o, node)
	if !ok {
		return
	}
	if mistake != nil {
		r.reportFindings(o, []finding{*mistake})
		return
	}
	if !o.class.essential() && (o.apiVersion == "" || o.Kind == "" || o.Name == "") {
		// Tools' configuration files have a kind and no name, so only a likely mistake gets a warning.
		if o.class != classUnrelated || o.Name != "" {
			r.warn(o.problem(from.Position, nil, "skipped: it needs apiVersion, kind and metadata.name, each as text"))
			r.skipped = append(r.skipped, Problem{Position: o.origin.Position, Object: o.Key, Message: "metadata.name is missing or is not text; correct it"})
		}
		return
	}
	content := map[string]any{}
	if err := utiljson.Unmarshal(data, &content); err != nil {
		r.fail(o.problem(from.Position, nil, "it has no JSON form; quote very large numbers"))
		return
	}
	o.digest = sha256.Sum256(data)
	if metadata, ok := content["metadata"].(map[string]any); ok && o.Namespace != "" && (metadata["namespace"] == nil || metadata["namespace"] == "") {
		metadata["namespace"] = o.Namespace
	}
	c := &checker{class: o.class, written: func(path fieldPath) string { return from.written(node, path) }}
	c.check(content, o.apiVersion, o.Kind)
	if r.reportFindings(o, c.findings) {
		r.decode(o, data, content)
	}
	if o.Name != "" {
		r.objects = append(r.objects, o)
	}
}

func identify(node *yaml.Node, from origin) (*object, *finding) {
	o := &object{origin: from, apiVersion: manifest.String(node, "apiVersion"), Key: Key{
		Kind:      manifest.String(node, "kind"),
		Namespace: manifest.String(node, "metadata", "namespace"),
		Name:      manifest.String(node, "metadata", "name"),
	}}
	if o.Kind == "Namespace" {
		o.Namespace = ""
	} else if o.Namespace == "" && !clusterScoped(o.apiVersion, o.Kind) {
		o.Namespace = metav1.NamespaceDefault
	}
	var mistake *finding
	o.class, mistake = classify(o.apiVersion, o.Kind)
	return o, mistake
}

// encode returns an object's JSON. Its class decides whether a duplicate key is an error, a warning or ignored.
func (r *reader) encode(o *object, node *yaml.Node) ([]byte, bool) {
	var mistakes Problems
	add := func(err error) {
		if problem := textProblem(o.origin.File, err); len(mistakes) < maxFindings {
			mistakes = append(mistakes, o.problem(problem.Position, nil, problem.Message))
		}
	}
	r.encoder.OnDuplicate = func(err *manifest.Error) { add(err) }
	data, err := r.encoder.JSON(node)
	if err != nil {
		add(err)
	}
	switch {
	case o.class.essential() || len(mistakes) > 0 && joined(node):
		r.fail(mistakes...)
	case o.class == classSource && err != nil:
		o.malformed = mistakes
		r.objects = append(r.objects, o)
	case o.class == classSource:
		o.ambiguous = mistakes
	case o.class != classUnrelated:
		r.warn(mistakes...)
		if err != nil {
			r.skipped = append(r.skipped, mistakes[len(mistakes)-1])
		}
	}
	return data, err == nil
}

// joined recognises two objects without --- between them. That is an error for any kind, because the first is lost.
func joined(node *yaml.Node) bool {
	kinds := 0
	for pair := range slices.Chunk(node.Content, 2) {
		if pair[0].Value == "kind" {
			kinds++
		}
	}
	return kinds > 1
}

// written returns a scalar as its author wrote it: 1.30, not 1.3. Kustomize rewrites numbers, so its input is preferred to its output.
func (o origin) written(node *yaml.Node, path fieldPath) string {
	read, _ := manifest.Find(node, path...)
	if read == nil {
		return ""
	}
	var readNumber, sourceNumber float64
	_, source := o.find(path)
	if source != nil && source.Decode(&sourceNumber) == nil && read.Decode(&readNumber) == nil && readNumber == sourceNumber {
		return source.Value
	}
	return read.Value
}

// reportFindings returns whether the object is sound.
func (r *reader) reportFindings(o *object, findings []finding) bool {
	for _, f := range findings {
		at, _ := o.origin.find(f.path)
		problem := o.problem(at, f.path, f.message)
		switch {
		case f.warning:
			r.warn(problem)
		case o.class == classSource:
			o.malformed = append(o.malformed, problem)
		default:
			r.fail(problem)
		}
	}
	return !slices.ContainsFunc(findings, func(f finding) bool { return !f.warning })
}

func (r *reader) decode(o *object, data []byte, content map[string]any) {
	if o.class != classFitout && o.class != classSource && o.class != classNamespace {
		o.value = &unstructured.Unstructured{Object: content}
		return
	}
	value := reflect.New(goType(o.apiVersion, o.Kind)).Interface().(metav1.Object)
	if err := utiljson.Unmarshal(data, value); err != nil {
		// The error cannot quote a Secret's data, which the checker has already found well-formed.
		r.reportFindings(o, []finding{{message: fmt.Sprintf("%s; correct the field", strings.TrimPrefix(err.Error(), "json: "))}})
		return
	}
	value.SetNamespace(o.Namespace)
	o.value = value
	if secret, ok := value.(*corev1.Secret); ok {
		foldStringData(secret)
		if encrypted := madeOfEncrypted(secret); encrypted != nil {
			o.value = encrypted
		}
	}
}

// foldStringData does what the API server does on a write.
func foldStringData(secret *corev1.Secret) {
	for key, text := range secret.StringData {
		if secret.Data == nil {
			secret.Data = map[string][]byte{}
		}
		secret.Data[key] = []byte(text)
	}
	secret.StringData = nil
}
