package engine

import (
	"regexp"
	"slices"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"
)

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
func dropFiles(of *chart.Chart) {
	of.Files = nil
	for _, subchart := range of.Dependencies() {
		dropFiles(subchart)
	}
}
