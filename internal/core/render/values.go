package render

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"

	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/manifest"
	"github.com/fitout-dev/fitout/internal/core/revision"
	"github.com/fitout-dev/fitout/internal/core/tree"
)

// Values are an add-on's merged values on one cluster. They are shared, and never changed.
type Values struct {
	All map[string]any
	// Public is All without what came from Secrets.
	Public map[string]any
	// decoy is All with each value from a Secret replaced by another of its shape.
	decoy map[string]any
	// addon is what the Addon alone gives.
	addon map[string]any
	// Secret says that some came from a Secret.
	Secret bool
}

// Values merges, weakest first: the Addon's values, the entry's, its overrides and valuesFrom.
func (r *Renderer) Values(ctx context.Context, rev *revision.Revision, target v1alpha1.Target) (Values, error) {
	return r.values.Get(revision.TargetID(target), func() (Values, error) { return r.mergeValues(ctx, rev, target) })
}

func (r *Renderer) mergeValues(ctx context.Context, rev *revision.Revision, target v1alpha1.Target) (Values, error) {
	data, err := TemplateData(rev, target, nil)
	if err != nil {
		return Values{}, err
	}
	type layer struct {
		field    string
		text     []byte
		template string
		secret   bool
		ofAddon  bool
	}
	layers := []layer{
		{field: "the Addon's values", text: raw(rev.Addon.Values), ofAddon: true},
		{field: "the Addon's valuesTemplate", template: rev.Addon.ValuesTemplate, ofAddon: true},
		{field: "the entry's values", text: raw(rev.Entry.Values)},
		{field: "the entry's valuesTemplate", template: rev.Entry.ValuesTemplate},
	}
	for _, override := range target.Overrides {
		layers = append(layers, layer{field: "an override's values", text: []byte(override)})
	}
	for _, from := range rev.Entry.ValuesFrom {
		key := revision.ValuesKey(from)
		if from.Secret != "" {
			layers = append(layers, layer{field: keyOf("Secret", rev, from.Secret, key), text: rev.Secrets[from.Secret][key], secret: true})
		} else {
			layers = append(layers, layer{field: keyOf("ConfigMap", rev, from.ConfigMap, key), text: []byte(rev.ConfigMaps[from.ConfigMap][key])})
		}
	}

	values := Values{All: map[string]any{}, Public: map[string]any{}, decoy: map[string]any{}}
	for _, l := range layers {
		if l.template != "" {
			if l.text, err = r.engine.YAML(ctx, "", l.template, data); err != nil {
				return Values{}, fmt.Errorf("%s: %w", l.field, err)
			}
		}
		if len(l.text) == 0 {
			continue
		}
		parsed, err := manifest.ParseValues(l.text)
		if err != nil {
			return Values{}, fmt.Errorf("%s: %w", l.field, err)
		}
		if values.All = merged(values.All, parsed); l.ofAddon {
			values.addon = values.All
		}
		if l.secret {
			values.Secret, values.decoy = true, merged(values.decoy, tree.Map(parsed, disguised).(map[string]any))
		} else {
			values.Public, values.decoy = merged(values.Public, parsed), merged(values.decoy, parsed)
		}
	}
	return values, nil
}

// TemplateData is what a template sees, as JSON: the recorded inputs, the version, the registry and, if given, the values.
func TemplateData(rev *revision.Revision, target v1alpha1.Target, values map[string]any) ([]byte, error) {
	data := map[string]any{}
	if target.Inputs != "" {
		if err := utiljson.Unmarshal([]byte(target.Inputs), &data); err != nil {
			return nil, fmt.Errorf("the recorded inputs are damaged; delete the ClusterAddons to record them again: %w", err)
		}
	}
	data["Version"], data["ImageRegistry"] = target.Version, rev.ImageRegistry
	if values != nil {
		data["Values"] = values
	}
	return json.Marshal(data)
}

// merged lays over on base without changing either. Maps merge; lists and nulls replace, and a null reaches the chart.
func merged(base, over map[string]any) map[string]any {
	result := maps.Clone(base)
	for key, value := range over {
		below, belowIsMap := result[key].(map[string]any)
		if above, aboveIsMap := value.(map[string]any); aboveIsMap && belowIsMap {
			value = merged(below, above)
		}
		result[key] = value
	}
	return result
}

func raw(values *runtime.RawExtension) []byte {
	if values == nil {
		return nil
	}
	return values.Raw
}

func keyOf(kind string, rev *revision.Revision, name, key string) string {
	return fmt.Sprintf("%s %s/%s, key %s", kind, rev.Namespace, name, key)
}
