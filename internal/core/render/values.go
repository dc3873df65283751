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
	// unknown are the valuesFrom items that the command line stands in for.
	unknown []revision.Reference
}

// Values merges, weakest first: the Addon's values, the entry's, its overrides, and then the valuesFrom of each.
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
		if values.add(parsed, false); l.ofAddon {
			values.addon = values.All
		}
	}
	for _, ref := range rev.ValuesFrom(target) {
		source := rev.Source(ref)
		parsed, err := valuesOf(source, ref)
		if err != nil {
			return Values{}, err
		}
		if parsed != nil {
			values.add(parsed, ref.Kind == revision.KindSecret)
		}
		if source.StandIn != "" {
			values.unknown = append(values.unknown, ref)
		}
	}
	return values, nil
}

func (v *Values) add(layer map[string]any, secret bool) {
	if v.All = merged(v.All, layer); secret {
		v.Secret, v.decoy = true, merged(v.decoy, tree.Map(layer, disguised).(map[string]any))
	} else {
		v.Public, v.decoy = merged(v.Public, layer), merged(v.decoy, layer)
	}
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
