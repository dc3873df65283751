package diff

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/health"
	"github.com/fitout-dev/fitout/internal/core/inventory"
	"github.com/fitout-dev/fitout/internal/core/render"
	"github.com/fitout-dev/fitout/internal/core/revision"
	"github.com/fitout-dev/fitout/internal/core/seq"
	"github.com/fitout-dev/fitout/internal/core/words"
)

// releaseNotes names what differs around the objects.
func releaseNotes(before, after []render.Release, sameObjects bool) []string {
	steps := func(releases []render.Release) string {
		names := seq.Map(releases, func(release render.Release) string { return release.Step })
		return cmp.Or(strings.Join(names, ", "), "none")
	}
	notes := setting("steps", steps(before), steps(after))
	for _, now := range after {
		i := slices.IndexFunc(before, func(r render.Release) bool { return r.Step == now.Step })
		if i < 0 {
			continue
		}
		old := before[i]
		notes = append(notes, setting("the release of step "+now.Step, old.Namespace+"/"+old.Name, now.Namespace+"/"+now.Name)...)
		unseen := old.Incomplete || now.Incomplete
		switch {
		case !sameObjects || old.Chart == nil && now.Chart == nil:
		case unseen && old.Chart != nil && now.Chart != nil && !sameChart(old.Chart, now.Chart):
			notes = append(notes, "the chart or values of step "+now.Step+" change, and not all of its objects could be previewed")
		case old.Chart == nil || now.Chart == nil || old.Chart.Digest != now.Chart.Digest || old.Chart.Source.Repo != now.Chart.Source.Repo:
			notes = append(notes, "the chart of step "+now.Step+" changes, and no object does")
		case !sameChart(old.Chart, now.Chart):
			notes = append(notes, "the values of step "+now.Step+" change, and no object does: is a key misspelt?")
		}
	}
	return notes
}

func sameChart(a, b *render.Chart) bool {
	return a.Digest == b.Digest && a.Source.Repo == b.Source.Repo && (len(a.Values)+len(b.Values) == 0 || reflect.DeepEqual(a.Values, b.Values))
}

// settingNotes names the changes in how an add-on is delivered and checked.
func settingNotes(before, after *revision.Revision) []string {
	list := func(items []string) string { return "[" + strings.Join(items, ", ") + "]" }
	checks := func(rev *revision.Revision) string {
		return list(seq.Map(rev.Addon.HealthChecks, describeCheck))
	}
	ignored := func(rev *revision.Revision) string {
		var names []string
		for _, fields := range rev.Addon.IgnoreDrift {
			names = append(names, inventory.RefTo(fields.ObjectReference).Describe()+" "+strings.Join(fields.Paths, " "))
		}
		return list(names)
	}
	return slices.Concat(
		helmNotes(before.Addon.Steps, after.Addon.Steps),
		setting("namespaceLabels", list(pairs(before.Addon.NamespaceLabels)), list(pairs(after.Addon.NamespaceLabels))),
		setting("namespaceAnnotations", list(pairs(before.Addon.NamespaceAnnotations)), list(pairs(after.Addon.NamespaceAnnotations))),
		setting("driftPolicy", cmp.Or(before.Entry.DriftPolicy, v1alpha1.DriftCorrect), cmp.Or(after.Entry.DriftPolicy, v1alpha1.DriftCorrect)),
		setting("chartDelivery", cmp.Or(before.Entry.ChartDelivery, v1alpha1.ChartReference), cmp.Or(after.Entry.ChartDelivery, v1alpha1.ChartReference)),
		setting("serviceAccount", cmp.Or(before.ServiceAccount, "(none)"), cmp.Or(after.ServiceAccount, "(none)")),
		setting("bootstrap", before.Addon.Bootstrap, after.Addon.Bootstrap),
		setting("dependsOn", list(before.Addon.DependsOn), list(after.Addon.DependsOn)),
		setting("healthChecks", checks(before), checks(after)),
		setting("ignoreDrift", ignored(before), ignored(after)))
}

func pairs(m map[string]string) []string {
	return seq.Map(slices.Sorted(maps.Keys(m)), func(key string) string { return words.Line(key + "=" + m[key]) })
}

// helmNotes names the changes in how a chart is checked and installed, which no object shows.
func helmNotes(before, after []v1alpha1.Step) (notes []string) {
	options := func(helm *v1alpha1.HelmSource) string {
		text, _ := json.Marshal(v1alpha1.HelmSource{ // it came from JSON
			SHA256: helm.SHA256, Verify: helm.Verify, Timeout: helm.Timeout, MaxHistory: helm.MaxHistory, SkipSchemaValidation: helm.SkipSchemaValidation,
		})
		return string(text)
	}
	for _, now := range after {
		if i := slices.IndexFunc(before, func(old v1alpha1.Step) bool { return old.Name == now.Name }); i >= 0 && before[i].Helm != nil && now.Helm != nil {
			notes = append(notes, setting("the Helm options of step "+now.Name, options(before[i].Helm), options(now.Helm))...)
		}
	}
	return notes
}

func describeCheck(check v1alpha1.ObjectReference) string {
	text := health.Check{ObjectReference: check}.Describe()
	if check.ReadyWhen != "" {
		text += " ready when " + words.Line(check.ReadyWhen)
	}
	if check.FailedWhen != "" {
		text += " failed when " + words.Line(check.FailedWhen)
	}
	if check.GracePeriod != nil {
		text += " with a grace of " + check.GracePeriod.Duration.String()
	}
	return text
}

// operatorNotes warns of restarts that no manifest shows: a workload in the health checks is one that an operator runs.
func operatorNotes(addon v1alpha1.AddonSpec, objects []*Object) []string {
	var run []string
	for _, check := range addon.HealthChecks {
		if inventory.RefTo(check).IsWorkload() {
			run = append(run, health.Check{ObjectReference: check}.Describe())
		}
	}
	steers := slices.ContainsFunc(objects, func(o *Object) bool {
		_, builtin := o.ref().BuiltinScope()
		return o.Change == Update && !o.Hook && (!builtin || o.RestartsPods)
	})
	if len(run) == 0 || !steers {
		return nil
	}
	return []string{fmt.Sprintf("its operator may restart the pods of %s", words.Some(run))}
}
