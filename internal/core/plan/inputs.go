package plan

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/cluster"
	"github.com/fitout-dev/fitout/internal/core/render"
	"github.com/fitout-dev/fitout/internal/core/revision"
	"github.com/fitout-dev/fitout/internal/core/seq"
)

// maxInputBytes keeps a ClusterAddons, which holds up to three targets per add-on, well inside an API object.
const maxInputBytes = 64 << 10

// reads are the parts of a cluster that a revision's templates read. Only those are recorded,
// so that scaling a cluster or annotating it changes no add-on.
type reads struct {
	skip, warn, render [][]string
	// named are the laterFacts that the render's templates mention.
	named []string
	// texts are the render's templates.
	texts []string
}

func (p *Planner) readsOf(rev *revision.Revision) (reads, error) {
	return p.reads.Get(revision.Base(rev.Name), func() (reads, error) {
		var used reads
		var firstErr error
		add := func(into *[][]string, field, template string) {
			if template == "" {
				return
			}
			paths, err := p.engine.Reads(template)
			if err != nil && firstErr == nil {
				firstErr = fmt.Errorf("%s: %w", field, err)
			}
			if *into = append(*into, paths...); into == &used.render {
				used.named, used.texts = append(used.named, laterFactsIn(template)...), append(used.texts, template)
			}
		}
		add(&used.skip, "the Addon's skip", rev.Addon.Skip)
		add(&used.warn, "the Addon's warn", rev.Addon.Warn)
		add(&used.render, "the Addon's valuesTemplate", rev.Addon.ValuesTemplate)
		add(&used.render, "the entry's valuesTemplate", rev.Entry.ValuesTemplate)
		addPatches := func(field string, patches []v1alpha1.Patch) {
			for i, patch := range patches {
				if patch.Template {
					add(&used.render, fmt.Sprintf("%spatches[%d]", field, i), patch.Patch)
				}
			}
		}
		addPatches("the entry's ", rev.Entry.Patches)
		for _, step := range rev.Addon.Steps {
			addPatches("step "+step.Name+": ", step.Patches)
			for i, from := range step.Manifests {
				if !from.Template {
					continue
				}
				field := fmt.Sprintf("step %s: manifests[%d]", step.Name, i)
				if from.URL != "" {
					used.render = append(used.render, nil) // its text is not here to look at
				}
				add(&used.render, field, from.Inline)
				if files := rev.ManifestFiles(from.ConfigMap); from.ConfigMap != "" {
					for _, key := range slices.Sorted(maps.Keys(files)) {
						add(&used.render, field+": key "+key, files[key])
					}
				}
				for _, key := range slices.Sorted(maps.Keys(rev.Secrets[from.Secret])) {
					add(&used.render, field+": key "+key, string(rev.Secrets[from.Secret][key]))
				}
			}
		}
		return used, firstErr
	})
}

// project returns the parts of the cluster at those paths as JSON, unless one of them cannot be read just now.
func project(view cluster.View, paths [][]string) (string, *Problem) {
	if keys := touched(view.Unknown, paths); len(keys) > 0 {
		return "", Problemf(v1alpha1.ReasonFactUnknown, ".%s is not known: %s", keys[0], view.Unknown[keys[0]])
	}
	data := render.Project(view.Data, paths)
	if len(data) == 0 {
		return "", nil
	}
	encoded, err := json.Marshal(data)
	if err != nil {
		return "", Problemf(v1alpha1.ReasonTemplateFailed, "the cluster's data cannot be encoded: %v", err)
	}
	if len(encoded) > maxInputBytes {
		return "", Problemf(v1alpha1.ReasonTemplateFailed, "the templates read %d KiB of the cluster's objects, and the limit is %d KiB; name the fields that they need",
			len(encoded)>>10, maxInputBytes>>10)
	}
	return string(encoded), nil
}

// unsure warns of what the templates read and only the live cluster knows.
func unsure(view cluster.View, paths [][]string) []string {
	return seq.Map(touched(view.Unsure, paths), func(key string) string {
		return fmt.Sprintf(".%s may differ on the live cluster: %s", key, view.Unsure[key])
	})
}

// touched lists the dotted keys that lie on, above or below any of the paths.
func touched(keys map[string]string, paths [][]string) []string {
	var found []string
	for key := range keys {
		parts := strings.Split(key, ".")
		if slices.ContainsFunc(paths, func(path []string) bool {
			shared := min(len(path), len(parts))
			return slices.Equal(path[:shared], parts[:shared])
		}) {
			found = append(found, key)
		}
	}
	slices.Sort(found)
	return found
}
