package fleet

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	fleetapi "github.com/rancher/fleet/pkg/apis/fleet.cattle.io/v1alpha1"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/inventory"
	"github.com/fitout-dev/fitout/internal/core/manifest"
	"github.com/fitout-dev/fitout/internal/core/render"
	"github.com/fitout-dev/fitout/internal/core/revision"
)

// The agent runs a Bundle's kustomization on what its chart prints, but on Fleet 0.12 without the hooks, and it can read no Secret.
// So hooks and generated values are replaced inside the chart: each template passes its output through replaceTemplate.

//go:embed replace.tpl
var replaceTemplate string

// ValuesSecret names the Secret on the cluster with a step's values at a target.
// The Secrets with its documents have that name and a suffix, and go when it does.
func ValuesSecret(object, targetID string) string { return "fitout-" + object + "-" + targetID[:12] }

// The suffixes of the Secrets with documents, and their key. It holds a JSON object of YAML texts, by render.Object.Document.
const (
	PatchedSuffix   = "-patched"
	GeneratedSuffix = "-generated"
	DocumentsKey    = "documents"
)

// edited reports whether the agent must not install the chart as it is published.
func edited(release render.Release) bool {
	return release.Chart.Edits.Replaced != nil || keepsGenerated(release)
}

func keepsGenerated(release render.Release) bool { return release.Direct && release.Generates() }

// editedChart returns the files of a Bundle with an embedded chart.
func (b *Builder) editedChart(object string, request Request, release render.Release) ([]fleetapi.BundleResource, error) {
	chart := *release.Chart
	var added []fleetapi.BundleResource
	if len(chart.Edits.Replaced) > 0 || keepsGenerated(release) {
		chart.Digest, chart.Files = chart.Digest+"/intercepted", intercepted(chart.Name, chart.Edits.Unpacked)
		public, err := documents(chart.Edits.Replaced, false)
		if err != nil {
			return nil, err
		}
		secret, secrets := ValuesSecret(object, revision.TargetID(request.Target)), ""
		if hasSecretEdits(release) {
			secrets += " " + strconv.Quote(secret+PatchedSuffix)
		}
		if keepsGenerated(release) {
			secrets += " " + strconv.Quote(secret+GeneratedSuffix)
		}
		text := strings.NewReplacer("DOCUMENTS", strconv.Quote(string(public)), " SECRETS", secrets, "NAMESPACE", strconv.Quote(request.valuesNamespace())).Replace(replaceTemplate)
		added = append(added, resource(chartFolder+"/templates/fitout/_replace.tpl", []byte(text), len(text) >= compressFrom))
	}
	if len(chart.Edits.Patches) > 0 {
		added = append(added, resource("kustomization.yaml", kustomization(chart.Edits.Patches), false))
	}
	files, err := b.chartFiles(&chart)
	return slices.Concat(files, added), err
}

func kustomization(parts []render.PatchPart) []byte {
	var patches []v1alpha1.Patch
	for _, part := range parts {
		for _, target := range part.Targets {
			// Hooks, and objects that were installed directly, arrive patched.
			target.AnnotationSelector = strings.TrimLeft(target.AnnotationSelector+",!"+inventory.HookAnnotation+",!"+inventory.OwnerAnnotation, ", ")
			patches = append(patches, v1alpha1.Patch{Patch: part.Text, Target: &target})
		}
	}
	text, _ := manifest.MarshalYAML(map[string]any{"patches": patches}) // they hold only text
	return text
}

// printingTemplate matches a template of a chart or its subcharts that is no partial, and captures its path from templates/.
var printingTemplate = regexp.MustCompile(`^(?:charts/[^/]+/)*(templates/(?:.*/)?[^/_][^/]*)$`)

// intercepted makes a partial of each template, and leaves in its place a call of that through replaceTemplate.
// The partials are all the root chart's, because an alias gives those of a subchart another name.
func intercepted(chart string, files map[string][]byte) map[string][]byte {
	result := map[string][]byte{}
	for name, content := range files {
		if match := printingTemplate.FindStringSubmatch(name); match != nil && !strings.HasSuffix(name, "NOTES.txt") {
			partial := path.Join("templates/fitout", path.Dir(name), "_"+path.Base(name))
			result[partial] = content
			content = fmt.Appendf(nil, `{{ include "fitout.file" (list . %q %q) }}`, "/"+match[1], chart+"/"+partial)
		}
		result[name] = content
	}
	return result
}

func hasSecretEdits(release render.Release) bool {
	return release.Chart != nil && slices.ContainsFunc(slices.Collect(maps.Values(release.Chart.Edits.Replaced)), func(o render.Object) bool { return o.Secret })
}

// documents encodes for replaceTemplate those of the objects that are secret, or else the others.
func documents(objects map[string]render.Object, secret bool) ([]byte, error) {
	texts := map[string]string{}
	for name, object := range objects {
		if object.Secret != secret {
			continue
		}
		if texts[name] = ""; object.JSON != nil {
			text, err := manifest.ToQuotedYAML(object.JSON) // Helm would trim a block of text at the end
			if err != nil {
				return nil, fmt.Errorf("%s cannot be written as YAML", object.Describe())
			}
			texts[name] = string(text)
		}
	}
	return json.Marshal(texts)
}
