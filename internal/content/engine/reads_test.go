package engine

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/fitout-dev/fitout/internal/core/render"
)

func TestReads(t *testing.T) {
	for text, want := range map[string]string{
		``: "[]",
		`{{ .Facts.PodCIDRs }}{{ $.Cluster.metadata.labels }}`: "[[Cluster metadata labels] [Facts PodCIDRs]]",
		`{{ .A.b }}{{ .A }}`:                                      "[[A]]",
		`{{ .A }}{{ toJson . }}`:                                  "[[]]",
		`{{ with .A }}{{ $ }}{{ end }}`:                           "[[]]",
		`{{ with .A }}{{ .x }}{{ . }}{{ else }}{{ .B }}{{ end }}`: "[[A] [B]]",
		`{{ range $x := .A }}{{ $x.y }}{{ $.B.c }}{{ end }}`:      "[[A] [B c]]",
		`{{ index .A "b" "c" }}{{ index .B "b" .K "c" }}`:         "[[A b c] [B b] [K]]",
		`{{ dig "a" "b" .D .X }}{{ .Y | dig "a" "none" }}`:        "[[D] [X a b] [Y a]]",
		`{{ (get . "A").b }}{{ hasKey .B "c" }}`:                  "[[A b] [B c]]",
		`{{ ($x := .A).b }}`:                                      "[[A]]",
		`{{ define "d" }}{{ $.z }}{{ end }}{{ template "d" .A }}`: "[[A]]",
	} {
		if got, err := Reads(text); err != nil || fmt.Sprint(got) != want {
			t.Errorf("%s reads %v, %v; want %s", text, got, err, want)
		}
	}
	_, err := Reads("\n{{ end }}")
	wantError(t, err, "line 2")
}

func TestProjectKeepsParentsAndNothingElse(t *testing.T) {
	data := map[string]any{"A": map[string]any{"b": 1, "c": 2}, "B": map[string]any{"x": 1}, "C": nil, "D": 1}
	got := render.Project(data, [][]string{{"A", "b"}, {"B", "missing"}, {"C", "x"}, {"Z"}})
	if diff := cmp.Diff(map[string]any{"A": map[string]any{"b": 1}, "B": map[string]any{}, "C": nil}, got); diff != "" {
		t.Error(diff)
	}
}

// expand draws a sentence of a grammar in which E is an expression, N a name and T a template.
func expand(r *rapid.T, symbol rune, depth int) string {
	rules := map[rune][]string{
		'N': {"a", "b", "c"},
		'E': {".N", ".N.N", "$.N", "$.N.N", "$v", `"N"`},
		'T': {"{{ toJson E }}"},
	}
	if depth > 0 {
		rules['E'] = append(rules['E'], ".", "(E).N", `(index E "N")`, `(index . "N" E)`, `(get E "N")`, `(hasKey E "N")`, `("N" | get E)`,
			`(dig "N" "N" E $)`, `(dig "N" E E)`, `(E | dig "N" "N")`, `(dig E "N" 0 .)`, "(or E E)", "(len E)", "($v = E)", `(set E "N" 1)`)
		rules['T'] = append(rules['T'], "TT", "TT", "{{ if E }}T{{ else }}T{{ end }}", "{{ with E }}T{{ else }}T{{ end }}",
			"{{ range E }}T{{ else }}T{{ end }}", "{{ $v = E }}T", "{{ $v := E }}T", `{{ template "d" E }}`)
	}
	var out strings.Builder
	for _, part := range rapid.SampledFrom(rules[symbol]).Draw(r, "rule") {
		if rules[part] != nil {
			out.WriteString(expand(r, part, depth-1))
		} else {
			out.WriteRune(part)
		}
	}
	return out.String()
}

func drawTree(r *rapid.T, depth int) map[string]any {
	tree := map[string]any{}
	for _, key := range []string{"a", "b", "c"} {
		switch choice := rapid.IntRange(0, 12).Draw(r, "choice"); {
		case choice < 10 && depth > 0:
			tree[key] = drawTree(r, depth-1)
		case choice < 12:
			tree[key] = rapid.SampledFrom([]any{"a", "b", 1, nil, false, []any{"c"}}).Draw(r, "leaf")
		}
	}
	return tree
}

func TestProjectionRendersAsTheWhole(t *testing.T) {
	engine, smaller := Local(), 0
	rapid.Check(t, func(r *rapid.T) {
		data := drawTree(r, 3)
		whole, _ := json.Marshal(data)
		for range 20 {
			text := `{{ define "d" }}{{ toJson $.a }}{{ end }}{{ $v := "a" }}` + expand(r, 'T', 3)
			paths, err := Reads(text)
			if err != nil {
				r.Fatal(text, err)
			}
			part, _ := json.Marshal(render.Project(data, paths))
			want, wantErr := engine.Text(t.Context(), "t", text, whole)
			got, gotErr := engine.Text(t.Context(), "t", text, part)
			if got != want || fmt.Sprint(gotErr) != fmt.Sprint(wantErr) {
				r.Fatalf("%s reads %v: got %q, %v; want %q, %v", text, paths, got, gotErr, want, wantErr)
			}
			if wantErr == nil && len(part) < len(whole) {
				smaller++
			}
		}
	})
	if smaller == 0 {
		t.Error("no case rendered from less than the whole")
	}
}
