package engine

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/fitout-dev/fitout/internal/core/render"
	"github.com/fitout-dev/fitout/internal/core/words"
)

// mostAttempts bounds how often one chart is run for what its cluster may answer otherwise.
const mostAttempts = 32

// attempt is one run of a chart's templates.
type attempt struct {
	files     map[string]string
	questions []question
	err       error
	// template is the one that failed, if one did, with the line and its text.
	template string
	line     int
	text     []byte
}

// chartRun renders a chart, and gets past the failures that the real cluster may not cause.
type chartRun struct {
	*loadedChart
	request render.HelmRequest
	given   capabilities
	upgrade bool
	// replaced has the text that stands in for a template.
	replaced map[string]string
	open     render.Open
	// steady is nil unless the chart generates values and the request wants stand-ins.
	steady *standIns
}

func (c *loadedChart) render(request render.HelmRequest, upgrade bool) (map[string]string, render.Open, error) {
	if err := checkInstallable(c.chart); err != nil {
		return nil, render.Open{}, err
	}
	given, err := capabilitiesFor(c.chart.Metadata.KubeVersion, request)
	if err != nil {
		return nil, render.Open{}, err
	}
	r := &chartRun{loadedChart: c, request: request, given: given, upgrade: upgrade, replaced: map[string]string{}}
	if request.Steady && (c.generates || generatesIn(request.Values)) {
		r.steady = &standIns{nonce: request.Nonce}
	}
	first, err := c.configureFor(request)
	if err == nil && !request.SkipSchema {
		// Helm's own check would fetch references, and compile the schema every time.
		r.open.Schemas, err = c.checkValues(first.chart, first.values)
	}
	if err != nil {
		return nil, render.Open{}, err
	}
	last := r.readable(r.run(first))
	for tries := 0; last.err != nil; tries++ {
		if last.template == "" || tries == mostAttempts || !r.excuse(last) {
			return nil, render.Open{}, last.err
		}
		next := r.readable(r.rerun())
		if next.template == last.template && next.line < last.line {
			return nil, render.Open{}, last.err // the API that was assumed has led it astray
		}
		last = next
	}
	r.noteOpen(last)
	return last.files, r.open, nil
}

var (
	errorPlace = regexp.MustCompile(`([^\s(]+/templates/[^:]+):(\d+)`)
	// apiList is a use of the whole list, where no single question can be seen.
	apiList     = regexp.MustCompile(`\.Capabilities\.APIVersions[^.]`)
	kubeVersion = regexp.MustCompile(`\.KubeVersion\.(Git)?Version\b`)
	keptLookup  = regexp.MustCompile(`\bset\s[^}]*\(lookup\s`)
)

func (r *chartRun) run(chart configured) (a attempt) {
	if r.copiesUnreadFiles && !filesField.Match(r.request.Values) {
		dropFiles(chart.chart)
	}
	templates := chart.replace(r.replaced)
	a.questions = noting(func() { a.files, a.err = chart.execute(r.request, r.given, r.steady, r.upgrade) })
	for _, q := range a.questions {
		if _, answered := r.request.Objects[q.object]; q.object.Kind != "" && !answered {
			r.open.Lookups = with(r.open.Lookups, q.object)
		}
	}
	if a.err != nil && !strings.HasPrefix(a.err.Error(), "parse error") {
		if place := errorPlace.FindStringSubmatch(a.err.Error()); place != nil && templates[place[1]] != nil {
			a.template, a.text = place[1], templates[place[1]]
			a.line, _ = strconv.Atoi(place[2])
		}
	}
	return a
}

func (r *chartRun) rerun() attempt {
	chart, err := r.configureFor(r.request)
	if err != nil {
		return attempt{err: err}
	}
	return r.run(chart)
}

// excuse reports whether the template that failed had asked about the cluster. Then it assumes the API or leaves the template out.
func (r *chartRun) excuse(failed attempt) bool {
	// What the chart asks when that template fails at once is what other templates asked.
	probe := *r
	probe.replaced = maps.Clone(r.replaced)
	probe.replaced[failed.template] = `{{ fail "" }}`
	var own []question
	if len(failed.questions) > 0 {
		own = failed.questions[min(len(probe.rerun().questions), len(failed.questions)):]
	}
	for _, q := range slices.Backward(own) {
		if r.mayServe(q.api) {
			r.given.APIVersions, r.open.Assumed = append(r.given.APIVersions, q.api), append(r.open.Assumed, q.api)
			return true
		}
	}
	if r.keepsLookups {
		own = failed.questions
	}
	lookedUp := slices.ContainsFunc(own, func(q question) bool { return q.object.Kind != "" })
	if !lookedUp && !apiList.Match(failed.text) && !r.passesAtLastPatch(failed) {
		return false
	}
	r.replaced[failed.template] = ""
	r.open.LeftOut = append(r.open.LeftOut, words.Line(failed.err.Error()))
	return true
}

func (r *chartRun) mayServe(api string) bool {
	minor, _ := strconv.Atoi(r.given.KubeVersion.Minor) // it was printed from a number
	return builtinAPIs(minor).mayServe(api)
}

// passesAtLastPatch reports whether only the unknown patch of the cluster's minor makes a template fail.
func (r *chartRun) passesAtLastPatch(failed attempt) bool {
	if !minorOnly(r.request.Kubernetes) || !r.readsVersion {
		return false
	}
	later := *r
	later.given.KubeVersion.Version = "v" + r.request.Kubernetes + lastPatch
	return later.rerun().template != failed.template
}

// noteOpen adds what the chart asked on its way to success.
func (r *chartRun) noteOpen(last attempt) {
	for _, q := range last.questions {
		if r.mayServe(q.api) {
			r.open.APIs = with(r.open.APIs, q.api)
		}
	}
	r.open.APIList, r.open.StandIns = r.listsAPIs, r.steady != nil && r.steady.used
	for _, text := range last.files {
		r.open.Patch = r.open.Patch || r.readsVersion && minorOnly(r.request.Kubernetes) && strings.Contains(text, r.request.Kubernetes+".0")
	}
}

// with adds a new item, up to a limit: a loop can ask any number of questions.
func with[T comparable](items []T, item T) []T {
	const limit = 32
	if len(items) == limit || slices.Contains(items, item) {
		return items
	}
	return append(slices.Clip(items), item)
}
