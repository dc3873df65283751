package engine

import (
	"fmt"
	"maps"
	"math"
	"path"
	"slices"
	"strings"

	"github.com/fitout-dev/fitout/internal/core/manifest"
)

// readable turns a run into a failure if a lookup may have left a hole in its output, such as an object with no name.
func (r *chartRun) readable(a attempt) attempt {
	if a.err != nil || !slices.ContainsFunc(a.questions, func(q question) bool { return q.object.Kind != "" }) {
		return a
	}
	for _, name := range slices.Sorted(maps.Keys(a.files)) {
		if strings.HasSuffix(name, "NOTES.txt") {
			continue
		}
		file, err := r.split(name, a.files[name], r.request.Helm)
		for i := 0; err == nil && i < len(file.manifests); i++ {
			_, err = manifest.Parse([]byte(file.manifests[i].Content))
		}
		if err == nil {
			continue
		}
		// Failing at the template's end shows what had been asked by then.
		probe := *r
		probe.replaced = maps.Clone(r.replaced)
		probe.replaced[name] = `{{ include "` + replacedName(name) + `" . }}{{ fail "" }}`
		a = probe.rerun()
		a.template, a.line, a.err = name, math.MaxInt, fmt.Errorf("%s: %w", name, err)
		break
	}
	return a
}

// replacedName is where the text of a replaced template stays.
func replacedName(name string) string { return path.Dir(name) + "/_replaced_" + path.Base(name) }
