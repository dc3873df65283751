package engine

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"path"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"
	engine3 "helm.sh/helm/v3/pkg/engine"
	common4 "helm.sh/helm/v4/pkg/chart/common"
	values4 "helm.sh/helm/v4/pkg/chart/common/util"
	chart4 "helm.sh/helm/v4/pkg/chart/v2"
	loader4 "helm.sh/helm/v4/pkg/chart/v2/loader"
	util4 "helm.sh/helm/v4/pkg/chart/v2/util"
	engine4 "helm.sh/helm/v4/pkg/engine"

	"github.com/fitout-dev/fitout/internal/core/render"
)

// configured is a chart with only the subcharts that its values enable, and those values laid over its defaults.
// Templates may change the values, so it serves one run.
type configured struct {
	chart  *chart4.Chart
	values map[string]any
}

// configureFor merges values as the request's Helm does.
func (c *loadedChart) configureFor(request render.HelmRequest) (configured, error) {
	if request.Helm == render.Helm3 {
		enabled, given, err := c.configure(request.Values)
		if err != nil {
			return configured{}, err
		}
		values, err := chartutil.CoalesceValues(enabled, given)
		return configured{toHelm4(enabled), values}, err
	}
	root := toHelm4(c.chart)
	given, err := readValues(request.Values)
	if err = cmp.Or(err, rereadValues(root)); err != nil {
		return configured{}, err
	}
	if err := util4.ProcessDependencies(root, given); err != nil {
		return configured{}, fmt.Errorf("choose the subcharts: %w", err)
	}
	if request.Helm == render.Helm41 {
		// Helm 4.1 still keeps a chart's null defaults, as Helm 3 does.
		values, err := chartutil.CoalesceValues(toHelm3(root), given)
		return configured{root, values}, err
	}
	values, err := values4.CoalesceValues(root, given)
	return configured{root, values}, err
}

// rereadValues merges a values.yaml of several documents, of which Helm 3 reads only the first.
func rereadValues(root *chart4.Chart) (err error) {
	eachChart(root, func(one *chart4.Chart) {
		for _, file := range one.Raw {
			if err == nil && file.Name == chartutil.ValuesfileName && bytes.Contains(file.Data, []byte("\n---")) {
				one.Values, err = loader4.LoadValues(bytes.NewReader(file.Data))
			}
		}
	})
	return err
}

func eachChart(root *chart4.Chart, visit func(*chart4.Chart)) {
	visit(root)
	for _, subchart := range root.Dependencies() {
		eachChart(subchart, visit)
	}
}

// replace gives some templates another text, and returns the texts that they all had. The paths are those of Helm's errors.
func (c configured) replace(texts map[string]string) (before map[string][]byte) {
	before = map[string][]byte{}
	eachChart(c.chart, func(one *chart4.Chart) {
		var files []*common4.File // aliases of one subchart share the old list
		for _, file := range one.Templates {
			name := path.Join(one.ChartFullPath(), file.Name)
			before[name] = file.Data
			if text, replaced := texts[name]; replaced {
				// Others may use what it defines. Helm parses a file with such a name, and does not run it.
				files = append(files, &common4.File{Name: replacedName(file.Name), Data: file.Data})
				file = &common4.File{Name: file.Name, Data: []byte(text)}
			}
			files = append(files, file)
		}
		one.Templates = files
	})
	return before
}

// execute runs the templates, with stand-ins for what they generate unless steady is nil. Neither engine gets a client that can reach anything.
func (c configured) execute(request render.HelmRequest, given capabilities, steady *standIns, upgrade bool) (map[string]string, error) {
	scope := map[string]any{
		"Capabilities": &given,
		"Release": map[string]any{
			"Name": request.Release, "Namespace": request.Namespace, "IsUpgrade": upgrade, "IsInstall": !upgrade, "Revision": 1, "Service": "Helm",
		},
	}
	objects := knownObjects{objects: request.Objects}
	given.HelmVersion, scope["Values"] = common4.DefaultCapabilities.HelmVersion, common4.Values(c.values)
	if request.Helm == render.Helm3 {
		given.HelmVersion = chartutil.DefaultCapabilities.HelmVersion
	}
	switch {
	case steady != nil:
		// Only Helm 4's engine takes other functions. The values are still merged as the request's Helm does.
		return engine4.Engine{CustomTemplateFuncs: steady.functions(request.Objects)}.Render(c.chart, scope)
	case request.Helm == render.Helm3:
		scope["Values"] = chartutil.Values(c.values)
		return engine3.RenderWithClientProvider(toHelm3(c.chart), scope, objects)
	}
	return engine4.RenderWithClientProvider(c.chart, scope, objects)
}

// toHelm4 and toHelm3 copy a chart into the other Helm's types. Files' content and default values are shared.
func toHelm4(from *chart.Chart) *chart4.Chart {
	files := func(from []*chart.File) (to []*common4.File) {
		for _, file := range from {
			to = append(to, &common4.File{Name: file.Name, Data: file.Data})
		}
		return to
	}
	to := &chart4.Chart{
		Metadata: recast[chart4.Metadata](from.Metadata), Values: from.Values, Schema: from.Schema,
		Raw: files(from.Raw), Templates: files(from.Templates), Files: files(from.Files),
	}
	for _, subchart := range from.Dependencies() {
		to.AddDependency(toHelm4(subchart))
	}
	return to
}

func toHelm3(from *chart4.Chart) *chart.Chart {
	files := func(from []*common4.File) (to []*chart.File) {
		for _, file := range from {
			to = append(to, &chart.File{Name: file.Name, Data: file.Data})
		}
		return to
	}
	to := &chart.Chart{Metadata: recast[chart.Metadata](from.Metadata), Values: from.Values, Templates: files(from.Templates), Files: files(from.Files)}
	for _, subchart := range from.Dependencies() {
		to.AddDependency(toHelm3(subchart))
	}
	return to
}

// recast cannot fail: both Helms read their Metadata from the same Chart.yaml.
func recast[T any](metadata any) *T {
	var to T
	encoded, _ := json.Marshal(metadata)
	_ = json.Unmarshal(encoded, &to)
	return &to
}
