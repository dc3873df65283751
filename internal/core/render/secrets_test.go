package render_test

import (
	"encoding/base64"
	"encoding/json"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/fitout-dev/fitout/internal/core/render"
	"github.com/fitout-dev/fitout/internal/core/revision"
	"github.com/fitout-dev/fitout/internal/core/words"
	"github.com/fitout-dev/fitout/internal/test/fixture"
)

const marker = "s3cr3t-marker"

var withSecretValues = fixture.Set("{name: a, values: {token: none}, valuesFrom: [{secret: values}]}") + fixture.Secret("values", `values.yaml: "token: `+marker+`"`)

func TestWhatIsMarkedSecret(t *testing.T) {
	public := fixture.ConfigMap("public", "a: b")
	using := func(pipeline string) string {
		return public + "---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: private}\ndata:\n  a: {{ " + pipeline + " }}\n"
	}
	mirror := fixture.Mirror(t, app(map[string]string{"templates/a.yaml": using(".Values.token | upper | quote")}))
	for name, c := range map[string]struct {
		documents string
		want      []string
	}{
		"a Secret as the source": {justA + steps("{name: s, manifests: [{secret: s}, {inline: "+fixture.Quote(public)+"}]}") +
			fixture.Secret("s", "a: "+fixture.Quote(fixture.ConfigMap("private", "a: "+marker))), []string{"private"}},
		"a Secret among manifests":   {justA + steps(fixture.Step("s", public, fixture.Secret("private", "a: "+marker))), []string{"private"}},
		"an empty Secret":            {justA + steps(fixture.Step("s", public, fixture.Secret("empty", ""))), nil},
		"secret values, encoded":     {withSecretValues + steps(template(using(".Values.token | b32enc"))), []string{"private"}},
		"secret values, not read":    {withSecretValues + steps(template(public)), nil},
		"secret values in a chart":   {withSecretValues + steps(chartStep), []string{"private"}},
		"secret values are required": {withSecretValues + steps(template(`{{ if eq .Values.token "none" }}{{ fail "x" }}{{ end }}`+"\n"+using(".Values.token"))), []string{"private"}},
		"no decoy will do":           {withSecretValues + steps(template(`{{ if not (contains "-" .Values.token) }}{{ fail "x" }}{{ end }}`+"\n"+using(".Values.token"))), []string{"public", "private"}},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			_, releases := fixture.Rendered(t, mirror, c.documents)
			var secret []string
			for _, object := range releases[0].Objects {
				if object.Secret {
					secret = append(secret, object.Name)
				}
			}
			g.Expect(secret).To(Equal(c.want))
			g.Expect(releases[0].Secret).To(Equal(len(c.want) > 0))
		})
	}
}

func TestMaskedKeepsIdentityAndKeys(t *testing.T) {
	g := NewWithT(t)
	_, releases := fixture.Rendered(t, nil, justA, steps(fixture.Step("s",
		fixture.Object("v1", "Secret", "s", "annotations: {note: "+marker+"}", "type: Opaque, stringData: {token: "+marker+"}"))))
	masked, err := releases[0].Objects[0].Masked()
	g.Expect(err).To(Succeed())
	g.Expect(json.Marshal(masked)).To(MatchJSON(`{"apiVersion": "v1", "kind": "Secret", "type": "Opaque", "stringData": {"token": "***"},
		"metadata": {"name": "s", "namespace": "default", "annotations": {"note": "***"}}}`))
	g.Expect(string(releases[0].Objects[0].JSON)).To(ContainSubstring(marker), "masking works on a copy")
}

func TestRedact(t *testing.T) {
	encoded := base64.StdEncoding.EncodeToString([]byte(marker))
	manifest := fixture.Object("v1", "Secret", "kube-system/login", "", "data: {a: "+encoded+"}")
	for name, c := range map[string]struct{ content, message, want string }{
		"a value":                 {"a: {b: [" + marker + "]}", "bad " + marker + "!", "bad ***!"},
		"in base64":               {"a: " + marker, "bad " + encoded, "bad ***"},
		"decoded":                 {manifest, "bad " + marker, "bad ***"},
		"a number":                {"pin: 987654", "bad 987654", "bad ***"},
		"names stay":              {manifest, "Secret kube-system/login failed", "Secret kube-system/login failed"},
		"short words stay":        {"a: v1", "apps/v1", "apps/v1"},
		"a password":              {marker + "\n", "401 for " + marker, "401 for ***"},
		"one like a comment":      {"#" + marker, "401 for #" + marker, "401 for ***"},
		"one like a mapping":      {marker + ": x", "401 for " + marker + ": x", "401 for ***"},
		"quoted by JSON":          {`a: 'x<"y">z'`, `"x\u003c\"y\"\u003ez"`, `"***"`},
		"quoted by Go":            {`a: 'x<"y">z'`, `"x<\"y\">z"`, `"***"`},
		"one line of several":     {"a: |\n  first-line\n  second-line\n", "at second-line", "at ***"},
		"folded":                  {`a: "ab\ncd\nef"`, words.Line("at ab\ncd\nef"), "at ***"},
		"in text that is no YAML": {`a: ["` + marker + `", {{ x`, "near " + marker, "near ***"},
		"cut short":               {"a: " + marker, words.Line(strings.Repeat("x", 990) + marker), strings.Repeat("x", 990) + "***…"},
	} {
		rev := &revision.Revision{Content: revision.Content{Secrets: map[string]map[string][]byte{"s": {"key": []byte(c.content)}}}}
		NewWithT(t).Expect(render.Redact(rev, c.message)).To(Equal(c.want), name)
	}
}

func TestErrorsHoldNoSecretContent(t *testing.T) {
	mirror := fixture.Mirror(t, app(map[string]string{"templates/a.yaml": `{{ fail .Values.token }}`}))
	for name, documents := range map[string]string{
		"a template":         withSecretValues + steps(template("{{ fail .Values.token }}")),
		"a chart":            withSecretValues + steps(chartStep),
		"malformed values":   fixture.Set("{name: a, valuesFrom: [{secret: s}]}") + fixture.Addon("a", "") + fixture.Secret("s", `values.yaml: "a: *`+marker+`"`),
		"a malformed source": justA + steps("{name: s, manifests: [{secret: s, template: true}]}") + fixture.Secret("s", `a: "a: {{ s3cr3t }}"`),
	} {
		d := fixture.Preview(t, mirror, documents).Plan.Addons[0]
		NewWithT(t).Expect(d.Message).To(And(Not(BeEmpty()), Not(ContainSubstring("s3cr3t"))), name)
	}
}
