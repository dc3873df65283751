package render

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fitout-dev/fitout/internal/core/manifest"
	"github.com/fitout-dev/fitout/internal/core/revision"
	"github.com/fitout-dev/fitout/internal/core/tree"
	"github.com/fitout-dev/fitout/internal/core/words"
)

// Mask stands for hidden content.
const Mask = "***"

// shortestSecret keeps words such as "true" and "v1" readable in messages.
const shortestSecret = 5

// Redact hides, in a message from Helm, Fleet or an API server, whatever it quotes from the revision's Secrets.
func Redact(rev *revision.Revision, message string) string {
	if rev == nil || message == "" {
		return message
	}
	var secrets []string
	for _, data := range rev.SecretData() {
		for _, content := range data {
			// A password can look like a YAML comment or mapping, so the whole counts too.
			for _, text := range append(secretTexts(content), strings.TrimSpace(string(content))) {
				secrets = append(secrets, text, strings.Join(strings.Fields(text), " "))
			}
		}
	}
	// The longest go first, so that one which holds another is hidden whole.
	slices.SortFunc(secrets, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	for _, secret := range slices.Compact(secrets) {
		if len(secret) < shortestSecret {
			break
		}
		quoted, _ := json.Marshal(secret) // a string always encodes
		for _, form := range []string{secret, unquote(string(quoted)), unquote(strconv.Quote(secret)), base64.StdEncoding.EncodeToString([]byte(secret))} {
			message = maskCut(strings.ReplaceAll(message, form, Mask), form)
		}
	}
	return message
}

func unquote(quoted string) string { return quoted[1 : len(quoted)-1] }

// maskCut hides the start of a secret at the end of a message that was shortened.
func maskCut(message, secret string) string {
	body, cut := strings.CutSuffix(message, words.Ellipsis)
	for length := min(len(secret), len(body)); cut && length >= shortestSecret; length-- {
		if rest, found := strings.CutSuffix(body, secret[:length]); found {
			return rest + Mask + words.Ellipsis
		}
	}
	return message
}

// secretTexts lists the strings in a Secret's key. Objects' kinds and names are not secret: status lists them.
func secretTexts(content []byte) []string {
	if objects, err := manifest.Parse(content); err == nil {
		var texts, public []string
		for _, object := range objects {
			var decoded any
			if json.Unmarshal(object.JSON, &decoded) == nil {
				texts = appendLeaves(texts, decoded)
			}
			public = append(public, object.APIVersion, object.Kind, object.Namespace, object.Name)
		}
		return slices.DeleteFunc(texts, func(text string) bool { return slices.Contains(public, text) })
	}
	if values, err := manifest.ParseValues(content); err == nil {
		return appendLeaves(nil, values)
	}
	fields := strings.Fields(string(content))
	return append(fields, strings.FieldsFunc(string(content), func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`"',{}[]`, r) })...)
}

func appendLeaves(texts []string, value any) []string {
	tree.Map(value, func(leaf any) any {
		switch typed := leaf.(type) {
		case string:
			texts = append(texts, typed)
			for line := range strings.Lines(typed) {
				texts = append(texts, strings.TrimSpace(line))
			}
			if plain, err := base64.StdEncoding.DecodeString(typed); err == nil {
				texts = append(texts, string(plain))
			}
		case int64, float64:
			texts = append(texts, fmt.Sprint(typed))
		}
		return leaf
	})
	return texts
}

// Masked decodes the object with every value hidden if it is secret. Its identity and its keys stay.
func (o Object) Masked() (*unstructured.Unstructured, error) {
	decoded, err := o.Unstructured()
	if err != nil || !o.Secret {
		return decoded, err
	}
	namespace, secretType := decoded.GetNamespace(), decoded.Object["type"]
	decoded.Object = tree.Map(decoded.Object, func(leaf any) any {
		if leaf == nil {
			return nil
		}
		return Mask
	}).(map[string]any)
	decoded.SetAPIVersion(o.APIVersion)
	decoded.SetKind(o.Kind)
	decoded.SetNamespace(namespace)
	decoded.SetName(o.Name)
	if o.IsSecret() && secretType != nil {
		decoded.Object["type"] = secretType
	}
	return decoded, nil
}

// withoutSecrets renders a second time, to show which objects the secret values change. It leaves those values out or,
// if that fails, gives made-up ones. If both fail there are no objects, and so all of the real ones count as secret.
func (v Values) withoutSecrets(render func(values map[string]any) ([]manifest.Object, error)) []manifest.Object {
	for _, values := range []map[string]any{v.Public, v.decoy} {
		if objects, err := render(values); err == nil {
			return objects
		}
	}
	return nil
}

// disguised changes every character of a string, and any number or boolean, and keeps the value's type.
func disguised(leaf any) any {
	switch typed := leaf.(type) {
	case string:
		return strings.Map(func(r rune) rune {
			if r == 'a' {
				return 'b'
			}
			return 'a'
		}, typed)
	case int64:
		return typed ^ 1
	case float64:
		return typed/2 + 1
	case bool:
		return !typed
	}
	return leaf
}
