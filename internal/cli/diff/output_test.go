package diff

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestMergeHoldsBothTexts(t *testing.T) {
	text := rapid.Map(rapid.SliceOfN(rapid.SampledFrom([]string{"a:\n", "  b: 1\n", "- c\n", "\n", "d: |\n", "  - e:\n"}), 0, 400), func(lines []string) string { return strings.Join(lines, "") })
	rapid.Check(t, func(t *rapid.T) {
		before, after := text.Draw(t, "before"), text.Draw(t, "after")
		sides := map[byte]string{}
		for _, line := range merge(before, after) {
			for _, side := range []byte("-+") {
				if line[0] == side || line[0] == ' ' {
					sides[side] += line[1:] + "\n"
				}
			}
		}
		if sides['-'] != before || sides['+'] != after {
			t.Fatalf("the merge gives %q and %q", sides['-'], sides['+'])
		}
		if changed := len(hunks(before, after)) > 0; changed != (before != after) {
			t.Fatalf("changed is %v", changed)
		}
	})
}

func TestManySmallChangesStaySmall(t *testing.T) {
	var before, after strings.Builder
	for i := range 5000 {
		fmt.Fprintf(&before, "key%d: 0\n", i)
		fmt.Fprintf(&after, "key%d: %d\n", i, max(1-i%10, 0))
	}
	if got := tally(merge(before.String(), after.String())); got != "+500 -500 lines" {
		t.Error(got)
	}
}

func TestHunksNameTheField(t *testing.T) {
	const text = "data:\n  script: |\n    one:\n      - two:\n        X\nspec:\n  containers:\n  - args:\n    - a\n    env:\n    - name: Y\n"
	for letter, want := range map[string]string{"X": "@@ data.script", "Y": "@@ spec.containers.env", "spec": "@@ ."} {
		if got := hunks(text, strings.Replace(text, letter, "z", 1))[0]; got != want {
			t.Errorf("a change of %s is under %q, want %q", letter, got, want)
		}
	}
}

func reportOf(groups, lines int, text string) *Report {
	all := collector{byKey: map[string]*Group{}}
	for i := range groups {
		object := &Object{Kind: text, Name: text, Change: Update, Immutable: []string{text}}
		for range lines {
			object.Diff = append(object.Diff, "+"+text, " "+text, "@@ "+text)
		}
		effect := Effect{ToVersion: text, Held: text}
		problem := Problem{Addon: text, Message: fmt.Sprint(text, i), Clusters: []string{text}}
		all.add(outcome{errors: []Problem{problem}, warnings: []Problem{problem}, groups: []*Group{{
			Addon: text, Change: Update, Effect: effect, Notes: []string{text}, Objects: []*Object{object}, key: fmt.Sprint(i),
			changes: []Change{{Cluster: text, Change: Update, Wave: text}},
		}}})
	}
	return all.report(groups)
}

// outsideCode returns what a Markdown reader would interpret: all but fenced blocks and code spans.
func outsideCode(t *testing.T, markdown string) string {
	var prose strings.Builder
	fence, span := "", regexp.MustCompile("`[^`|]+`")
	for line := range strings.Lines(markdown) {
		trimmed := strings.TrimSpace(line)
		ticks := trimmed[:len(trimmed)-len(strings.TrimLeft(trimmed, "`"))]
		switch {
		case fence != "" && len(ticks) >= len(fence) && ticks == trimmed:
			fence = ""
		case fence != "":
		case len(ticks) >= 3:
			fence = ticks
		default:
			prose.WriteString(span.ReplaceAllString(line, ""))
		}
	}
	if fence != "" {
		t.Error("a block is left open")
	}
	return prose.String()
}

func TestUsersTextStaysTextInMarkdown(t *testing.T) {
	for _, text := range []string{
		"```\nEVIL", "\r```\r# EVIL", "`` ` EVIL", "</details><img src=EVIL>", "| EVIL | @EVIL", "[EVIL](https://example.com)", "\u2028````````\u2028EVIL",
		strings.Repeat("`", 70000) + "EVIL", `\` + "`EVIL",
	} {
		markdown := reportOf(3, 2, text).Markdown(false)
		if prose := outsideCode(t, markdown); strings.Contains(prose, "EVIL") || strings.Contains(prose, "`") || strings.Count(prose, "</details>") != 3 {
			t.Errorf("%.40q breaks out:\n%.2000s", text, prose)
		}
	}
}

func TestMarkdownFitsAComment(t *testing.T) {
	for _, size := range [][2]int{{1, 20000}, {5, 2000}, {3000, 1}} {
		for _, text := range []string{"x", strings.Repeat("é`", 200), strings.Repeat("`", 400)} {
			markdown := reportOf(size[0], size[1], text).Markdown(true)
			if prose := outsideCode(t, markdown); len(markdown) > MarkdownLimit || strings.Count(prose, "<details") != strings.Count(prose, "</details>") || !strings.Contains(markdown, "more") {
				t.Errorf("%v of %.5q: %d bytes, ending in %q", size, text, len(markdown), markdown[len(markdown)-200:])
			}
		}
	}
}

func TestUsersTextCannotSteerATerminal(t *testing.T) {
	var out strings.Builder
	if err := reportOf(1, 1, "\x1b[2J\r\u202eEVIL").Text(&out, false, false); err != nil || strings.ContainsAny(out.String(), "\x1b\r\u202e") {
		t.Errorf("%q, %v", out.String(), err)
	}
}
