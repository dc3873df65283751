package convert

import (
	"cmp"
	"path"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/render"
	fleetbundle "github.com/fitout-dev/fitout/internal/kube/fleet/bundle"
)

// chartInfo is what a Chart.yaml says.
type chartInfo struct {
	Name    string `json:"name"`
	Version string `json:"version"`
}

func isExact(version string) bool { return render.IsExact(version) }

// embeddedChart finds the chart that a Bundle's options choose among its files.
func embeddedChart(files fleetbundle.Files, helm fleetHelm) (info chartInfo, found bool) {
	paths, _ := files.Charts(helm.Chart, helm.Repo)
	var charts []chartInfo
	for _, name := range paths {
		var chart chartInfo
		_ = yaml.Unmarshal(files[name], &chart) // a missing name or version is reported later
		charts = withAll(charts, chart)
	}
	if len(charts) == 1 {
		info = charts[0]
	}
	return info, len(charts) > 0
}

func (f *fleetObject) chartStep(options fleetOptions, embedded chartInfo) v1alpha1.Step {
	helm := &v1alpha1.HelmSource{Repo: options.Helm.Repo, Chart: options.Helm.Chart, Secret: f.spec.HelmSecretName}
	if helm.Repo == "" && strings.HasPrefix(helm.Chart, "oci://") {
		helm.Repo, helm.Chart = helm.Chart, ""
	}
	name := path.Base(cmp.Or(embedded.Name, helm.Chart, helm.Repo))
	if repo, given := option(f.draft, f.options.ChartRepos, name); given {
		helm.Repo, helm.Chart = repo, name
	}
	isArchive := helm.Repo == "" && strings.Contains(helm.Chart, "://")
	switch {
	case helm.Repo == "" && !isArchive && f.key.Kind == kindBundle:
		f.abandon("its chart %s is only in spec.resources, and an Addon takes charts from a repository; publish it, and give --chart-repo %s=URL", name, f.key.Name)
	case helm.Repo == "" && !isArchive:
		f.abandon("spec.helm names no repository; set helm.repo, or give --chart-repo %s=URL", f.key.Name)
	case !isArchive:
		helm.Version = f.chartVersion(name, options.Helm.Version, embedded.Version)
	}
	if helm.Secret != "" {
		f.reportSecretReach()
		if find(f.draft, f.tree.Secrets, helm.Secret) == nil {
			f.tell("its helmSecretName %s is not in the input; plan and render need that Secret", helm.Secret)
		}
	}
	f.charts = append(f.charts, software{name: name, version: helm.Version, isChart: true})
	f.reportForcedNamespace(options)
	return v1alpha1.Step{Name: "chart", Helm: helm}
}

// chartVersion returns the first exact version that it finds. A --chart-version that names the object
// wins over the spec; one that names the chart is used only if nothing else is exact.
func (f *fleetObject) chartVersion(chart, written, embedded string) string {
	forObject, _ := option(f.draft, f.options.ChartVersions)
	resolved := ""
	if written == f.spec.Helm.Version {
		resolved = f.resolvedVersion
	} else if isExact(written) {
		return written // a target has its own version
	}
	return f.firstExact(chart, f.key.Name, written, forObject, written, embedded, resolved)
}

// firstExact returns the first exact candidate, else the version that an option gives the chart. key is the option to suggest.
func (d *draft) firstExact(chart, key, written string, candidates ...string) string {
	for _, version := range append(candidates, d.options.ChartVersions[chart]) {
		if isExact(version) {
			return version
		}
	}
	what := "has no version"
	if written != "" {
		what = "has the version " + written + ", which is not exact"
	}
	d.abandon(`the chart %s %s; give the one that runs now ("helm list -A" shows it) with --chart-version %s=VERSION`, chart, what, key)
	return ""
}

func (f *fleetObject) reportForcedNamespace(options fleetOptions) {
	if options.Namespace != "" {
		f.tell(`spec.namespace forced every object into %s, and is now only the default; check "fitout render --manifests" for objects that name another`, options.Namespace)
	}
}
