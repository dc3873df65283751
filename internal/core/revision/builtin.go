package revision

import (
	"encoding/json"
	"maps"
	"slices"
	"sync"

	"github.com/fitout-dev/fitout/bundles"
	"github.com/fitout-dev/fitout/internal/core/digest"
)

// builtins is the embedded catalog, read once.
var builtins = sync.OnceValue(func() map[string]Content {
	all := map[string]Content{}
	for _, name := range bundles.Names() {
		addon, files, _ := bundles.Get(name)
		spec, _ := json.Marshal(addon.Spec) // it was decoded from JSON
		parts := []string{string(spec)}
		for _, file := range slices.Sorted(maps.Keys(files)) {
			parts = append(parts, file, files[file])
		}
		all[name] = Content{Addon: addon.Spec, Files: files, Builtin: name + "@" + digest.Of(10, parts...)}
	}
	return all
})

// BuiltinID identifies this binary's form of a built-in, as NAME@HASH. It is empty for any other name.
func BuiltinID(name string) string { return builtins()[name].Builtin }
