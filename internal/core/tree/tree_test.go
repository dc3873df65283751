package tree

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestMapChangesLeavesInACopy(t *testing.T) {
	sample := func() any { return map[string]any{"list": []any{1, nil, []any{}}, "map": map[string]any{"a": true}} }
	original := sample()
	got := Map(original, func(leaf any) any { return fmt.Sprint(leaf) })
	want := map[string]any{"list": []any{"1", "<nil>", []any{}}, "map": map[string]any{"a": "true"}}
	if diff := cmp.Diff([]any{want, sample()}, []any{got, original}); diff != "" {
		t.Error(diff)
	}
}
