package manifest

import (
	"errors"
	"fmt"
	"runtime"
	"strings"
	"testing"
)

// bomb has twelve levels that each name the one before nine times.
func bomb(first, level string) string {
	text := header + "l0: &l0 " + first + "\n"
	for i := 1; i <= 12; i++ {
		text += fmt.Sprintf("l%d: &l%d "+level+"\n", i, i, strings.Repeat(fmt.Sprintf("*l%d,", i-1), 9))
	}
	return text
}

func TestLimitsAreRefusedInBoundedMemory(t *testing.T) {
	for name, c := range map[string]struct{ text, want string }{
		"alias bomb":        {bomb("[x]", "[%s]"), "aliases expand"},
		"merge bomb":        {bomb("{}", "{<<: [%s]}"), "aliases expand"},
		"bomb of items":     {strings.Replace(bomb("[]", "[%s]"), "Secret", "List", 1) + "items: *l12", "aliases expand"},
		"long aliased text": {header + "a: &a " + strings.Repeat("x", 1<<20) + "\nb: [" + strings.Repeat("*a,", 1000) + "]", "aliases expand"},
		"long aliased key":  {header + "a: &a " + strings.Repeat("x", 1<<20) + "\nb: [" + strings.Repeat("{*a : 1},", 1000) + "]", "aliases expand"},
		"bombs in turn":     {strings.Repeat(header+"a: &a "+strings.Repeat("x", 1000)+"\nb: ["+strings.Repeat("*a,", 1000)+"]\n---\n", 100), "aliases expand"},
		"alias cycle":       {header + "a: &a [*a]", "nesting is deeper"},
		"merge cycle":       {"&a {<<: [*a, *a]}", "nesting is deeper"},
		"list cycle":        {"&a {kind: List, items: [*a]}", "nesting is deeper"},
		"deep YAML":         {header + "a: " + strings.Repeat("[", 500_000), "nesting is deeper"},
		"deep JSON":         {strings.Repeat(`{"a":`, 5000) + "1" + strings.Repeat("}", 5000), "nesting is deeper"},
		"many entries":      {header + "a: [" + strings.Repeat("1,", 2*MaxEntries) + "]", "keys and list items"},
		"many documents":    {strings.Repeat("a\n---\n", MaxDocuments+1), "documents"},
		"large document":    {header + "a: " + strings.Repeat("x", MaxDocumentSize), "larger than 32 MiB"},
	} {
		text := []byte(c.text)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := new(Encoder).objects(text)
		runtime.ReadMemStats(&after)
		var mistake *Error
		if !errors.As(err, &mistake) || !mistake.Limit || !strings.Contains(mistake.Message, c.want) {
			t.Errorf("%s: got %v, want %s", name, err, c.want)
		}
		if allocated := (after.TotalAlloc - before.TotalAlloc) >> 20; allocated > 512 {
			t.Errorf("%s: allocated %d MiB", name, allocated)
		}
	}
	if _, err := new(Encoder).objects(make([]byte, MaxSize+1)); err == nil || !strings.Contains(err.Error(), "larger than 256 MiB") {
		t.Errorf("large text: %v", err)
	}
}

func TestAListMayBeLargerThanADocument(t *testing.T) {
	const count = 20
	commas := strings.Repeat(",", MaxEntries/count)
	yamlItem, jsonItem := "- metadata: {name: a}\n# comment\n  data: {a: '"+commas+"'}\n", `{"metadata":{"name":"a"},`+"\n\n"+`"data":{"a":"`+commas+`"}}`
	for name, text := range map[string]string{
		"YAML": "apiVersion: v1\nitems:\n" + strings.Repeat(yamlItem, count) + "kind: ConfigMapList\n",
		"JSON": `{"apiVersion":"v1",` + "\n" + `"items":[` + strings.Repeat("\n"+jsonItem+",", count-1) + "\n" + jsonItem + `],"kind":"ConfigMapList"}`,
	} {
		objects, err := new(Encoder).objects([]byte(text))
		if err != nil || len(objects) != count {
			t.Fatalf("%s: %d objects, %v", name, len(objects), err)
		}
		if last := objects[count-1]; last.Kind != "ConfigMap" || last.Line != 3*count {
			t.Errorf("%s: the last is a %s at line %d", name, last.Kind, last.Line)
		}
	}
}
