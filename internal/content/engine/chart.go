package engine

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chart/loader"
	"helm.sh/helm/v3/pkg/chartutil"
	chart4 "helm.sh/helm/v4/pkg/chart/v2"
	"sigs.k8s.io/yaml"

	"github.com/fitout-dev/fitout/internal/core/memo"
	"github.com/fitout-dev/fitout/internal/core/render"
)

// MaxChartBytes bounds an unpacked chart, packed subcharts included.
const MaxChartBytes = 64 << 20

var errNoArchive = errors.New("the chart's archive is empty")

// loadedChart is a chart with the work that its renders share.
type loadedChart struct {
	chart *chart.Chart
	size  int
	// copiesUnreadFiles is set for a chart that calls deepCopy and never names .Files.
	copiesUnreadFiles bool
	// readsVersion and listsAPIs say that it names the whole Kubernetes version, and the whole list of APIs.
	readsVersion, listsAPIs bool
	// generates says that it names a function whose result differs at each call.
	generates bool
	// hooksOnUpgrade says that a hook may depend on .Release.IsUpgrade, and keepsLookups that templates may share what one looks up.
	hooksOnUpgrade, keepsLookups bool
	// schemas maps a schema's text to its compiled form.
	schemas *memo.Cache[valuesSchema]
	// outputs maps a template's path to its last renderedFile.
	outputs sync.Map
}

func digestOr(digest string, archive []byte) string {
	if digest != "" {
		return digest
	}
	sum := sha256.Sum256(archive)
	return hex.EncodeToString(sum[:])
}

func (l *local) load(request render.HelmRequest) (*loadedChart, error) {
	loaded, err := l.charts.Get(request.Digest, func() (*loadedChart, error) { return loadChart(request.Archive) })
	if err != nil {
		l.charts.Forget(request.Digest) // the next request may bring the archive
	}
	return loaded, err
}

func loadChart(archive []byte) (*loadedChart, error) {
	files, unpacked, err := unpack(archive, MaxChartBytes)
	if err != nil {
		return nil, err
	}
	parsed, err := loader.LoadFiles(files)
	if err != nil {
		return nil, fmt.Errorf("load the chart: %w", err)
	}
	return &loadedChart{
		chart: parsed, size: int(unpacked), schemas: memo.New[valuesSchema](256), copiesUnreadFiles: mentions(parsed, deepCopyCall) && !mentions(parsed, filesField),
		readsVersion: mentions(parsed, kubeVersion), listsAPIs: mentions(parsed, apiList), generates: mentions(parsed, generators) || filesGenerate(parsed),
		hooksOnUpgrade: mentions(parsed, upgradeHook), keepsLookups: mentions(parsed, keptLookup),
	}, nil
}

// unpack counts packed subcharts towards the allowance. Helm limits each archive by itself, so nesting would get around its limit.
func unpack(archive []byte, allowance int64) (files []*loader.BufferedFile, total int64, err error) {
	if len(archive) == 0 {
		return nil, 0, errNoArchive
	}
	if files, err = loader.LoadArchiveFiles(bytes.NewReader(archive)); err != nil {
		return nil, 0, fmt.Errorf("unpack the chart: %w", err)
	}
	const headerBytes = 512
	for _, file := range files {
		total += headerBytes + int64(len(file.Data))
		if total <= allowance && isPackedSubchart(file.Name) {
			_, nested, err := unpack(file.Data, allowance-total)
			if err != nil {
				return nil, 0, fmt.Errorf("%s: %w", file.Name, err)
			}
			total += nested
		}
		if total > allowance {
			return nil, 0, limitError("the chart unpacks to more than the limit of " + size(MaxChartBytes))
		}
	}
	return files, total, nil
}

func isPackedSubchart(name string) bool {
	return path.Ext(name) == ".tgz" && path.Base(path.Dir(name)) == "charts" && strings.IndexAny(path.Base(name), "_.") != 0
}

func chartFiles(archive []byte) (map[string][]byte, error) {
	files, _, err := unpack(archive, MaxChartBytes)
	if err != nil {
		return nil, err
	}
	byPath := make(map[string][]byte, len(files))
	for _, file := range files {
		byPath[file.Name] = file.Data
	}
	if _, ok := byPath[chartutil.ChartfileName]; !ok {
		return nil, errors.New("the archive is not a chart: it has no Chart.yaml")
	}
	return byPath, nil
}

func (l *local) chartCRDs(request render.HelmRequest) (stream []byte, err error) {
	loaded, err := l.load(request)
	if err != nil {
		return nil, err
	}
	enabled, _, err := loaded.configure(request.Values)
	if err != nil {
		return nil, err
	}
	for _, crd := range enabled.CRDObjects() {
		stream = appendDocument(stream, crd.Filename, string(crd.File.Data))
	}
	return stream, nil
}

func appendDocument(stream []byte, source, text string) []byte {
	stream = fmt.Appendf(stream, "---\n# Source: %s\n", strings.Join(strings.Fields(source), " "))
	return append(append(stream, text...), '\n')
}

// configure returns a copy of the chart with only the subcharts that the values enable, and the decoded values.
func (c *loadedChart) configure(text []byte) (*chart.Chart, map[string]any, error) {
	values, err := readValues(text)
	if err != nil {
		return nil, nil, err
	}
	enabled := copyChart(c.chart)
	if err := chartutil.ProcessDependenciesWithMerge(enabled, values); err != nil {
		return nil, nil, fmt.Errorf("choose the subcharts: %w", err)
	}
	return enabled, values, nil
}

func readValues(text []byte) (values map[string]any, _ error) {
	err := yaml.Unmarshal(text, &values)
	return values, named("read the values", err)
}

// copyChart copies only what Helm changes when it processes dependencies. Files and default values are shared.
func copyChart(original *chart.Chart) *chart.Chart {
	copied, metadata := *original, *original.Metadata
	copied.Metadata = &metadata
	if metadata.Dependencies != nil {
		metadata.Dependencies = make([]*chart.Dependency, len(metadata.Dependencies))
		for i, dependency := range original.Metadata.Dependencies {
			metadata.Dependencies[i] = new(*dependency)
		}
	}
	copied.SetDependencies()
	for _, subchart := range original.Dependencies() {
		copied.AddDependency(copyChart(subchart))
	}
	return &copied
}

var (
	deepCopyCall = regexp.MustCompile(`\b(d|mustD)eepCopy\b`)
	filesField   = regexp.MustCompile(`Files\b`)
)

// mentions searches the templates of a chart and its subcharts, and their default values, which tpl can run.
func mentions(in *chart.Chart, word *regexp.Regexp) bool {
	return slices.ContainsFunc(in.Templates, func(file *chart.File) bool { return word.Match(file.Data) }) ||
		slices.ContainsFunc(in.Raw, func(file *chart.File) bool { return file.Name == chartutil.ValuesfileName && word.Match(file.Data) }) ||
		slices.ContainsFunc(in.Dependencies(), func(subchart *chart.Chart) bool { return mentions(subchart, word) })
}

// dropFiles empties .Files in a copy of a chart. deepCopy $ copies them by reflection,
// byte by byte, which for a chart with a long changelog is most of a render's time.
func dropFiles(of *chart4.Chart) {
	eachChart(of, func(one *chart4.Chart) { one.Files = nil })
}
