package input

import (
	"maps"
	"regexp"
	"slices"

	"go.yaml.in/yaml/v3"
	corev1 "k8s.io/api/core/v1"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/digest"
	"github.com/fitout-dev/fitout/internal/core/manifest"
	"github.com/fitout-dev/fitout/internal/core/render"
	"github.com/fitout-dev/fitout/internal/core/revision"
)

// ciphertext matches a value that SOPS has encrypted, and captures its type.
var ciphertext = regexp.MustCompile(`ENC\[AES256_GCM,data:[^\]]*,type:(\w+)\]`)

// sealed reports whether SOPS has encrypted a document.
func sealed(node *yaml.Node) bool { return manifest.String(node, "sops", "mac") != "" }

// readEncrypted deals with an object that SOPS has encrypted, and reports whether that is all there is to do.
func (r *reader) readEncrypted(o *object, node *yaml.Node) (done bool) {
	// In a List, the sops key is beside the items.
	if o.Kind == "" || !sealed(node) && (o.class != classSource || !hasCiphertext(node)) {
		return false
	}
	switch {
	case ciphertext.MatchString(o.apiVersion + o.Kind + o.Namespace + o.Name):
		r.warn(Problem{Position: o.origin.Position, Message: "skipped: SOPS has encrypted its kind or name too; use --encrypted-regex '^(data|stringData)$'"})
		return true
	case o.class == classSource:
		source := &revision.Source{Kind: o.Kind, Namespace: o.Namespace, Name: o.Name, Data: map[string][]byte{}}
		label := manifest.String(node, "metadata", "labels", v1alpha1.SourceLabel)
		source.Labelled = label == "true" || ciphertext.MatchString(label)
		for _, field := range []string{"binaryData", "data", "stringData"} {
			if keys, _ := manifest.Find(node, field); keys != nil && keys.Kind == yaml.MappingNode {
				for pair := range slices.Chunk(keys.Content, 2) {
					source.Data[pair[0].Value] = []byte(pair[1].Value)
				}
			}
		}
		o.value, r.objects = source, append(r.objects, o)
		return true
	case o.class != classUnrelated:
		node.Content = slices.Concat(slices.DeleteFunc(slices.Collect(slices.Chunk(node.Content, 2)), func(pair []*yaml.Node) bool { return pair[0].Value == "sops" })...)
		standInFor(node)
		r.warn(o.problem(o.origin.Position, nil, "it is encrypted with SOPS, so stand-ins are used here for its encrypted values"))
	}
	return false
}

// hasCiphertext reports whether any value is encrypted as a whole.
func hasCiphertext(node *yaml.Node) bool {
	return node.Value != "" && ciphertext.FindString(node.Value) == node.Value || slices.ContainsFunc(node.Content, hasCiphertext)
}

// standInFor replaces each encrypted value with a plain one of its type.
func standInFor(node *yaml.Node) {
	for _, child := range node.Content {
		standInFor(child)
	}
	match := ciphertext.FindStringSubmatch(node.Value)
	if match == nil || match[0] != node.Value {
		return
	}
	switch node.Style = 0; match[1] {
	case "int", "float":
		node.Tag, node.Value = "!!int", "1"
	case "bool":
		node.Tag, node.Value = "!!bool", "false"
	default:
		node.Value = render.StandInPrefix + digest.Of(8, node.Value)
	}
}

// madeOfEncrypted returns a Secret whose keys hold encrypted files, as a secretGenerator makes it. For any other it is nil.
func madeOfEncrypted(secret *corev1.Secret) *revision.Source {
	if !slices.ContainsFunc(slices.Collect(maps.Values(secret.Data)), ciphertext.Match) {
		return nil
	}
	source := revision.OwnSource(revision.KindSecret, secret)
	source.Data = secret.Data
	return &source
}

func (t *Tree) addEncrypted(source revision.Source) {
	key := Key{source.Kind, source.Namespace, source.Name}
	if t.Encrypted == nil {
		t.Encrypted = map[Key]revision.Source{}
	}
	t.Encrypted[key] = source
	t.Broken[key] = Problem{Position: t.origins[key].Position, Object: key, Message: "it is encrypted with SOPS; decrypt it first"}.String()
}
