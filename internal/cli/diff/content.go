package diff

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/deliver"
	"github.com/fitout-dev/fitout/internal/core/digest"
	"github.com/fitout-dev/fitout/internal/core/health"
	"github.com/fitout-dev/fitout/internal/core/inventory"
	"github.com/fitout-dev/fitout/internal/core/plan"
	"github.com/fitout-dev/fitout/internal/core/render"
	"github.com/fitout-dev/fitout/internal/core/revision"
	"github.com/fitout-dev/fitout/internal/core/seq"
	"github.com/fitout-dev/fitout/internal/core/words"
)

// content is what differs between two targets. It is shared between clusters.
type content struct {
	objects []*Object
	notes   []string
	// same says that the cluster would see no difference.
	same bool
	// key identifies the objects' changed lines, and context the lines around them.
	key, context string
}

// sealed sorts the objects, the riskiest first and bulky CRDs last, and fills in the keys.
func (found content) sealed() content {
	found.objects = append([]*Object{}, found.objects...)
	rank := func(o *Object) int {
		switch {
		case o.Change == Remove && !o.Kept:
			return -3
		case len(o.Immutable) > 0:
			return -2
		case o.RestartsPods:
			return -1
		case o.ref().IsCRD():
			return o.Change.rank() + 4
		}
		return o.Change.rank()
	}
	slices.SortFunc(found.objects, func(a, b *Object) int {
		return cmp.Or(rank(a)-rank(b), strings.Compare(a.Kind, b.Kind), strings.Compare(a.Namespace, b.Namespace), strings.Compare(a.Name, b.Name), strings.Compare(a.APIVersion, b.APIVersion))
	})
	var keys, contexts []string
	for _, object := range found.objects {
		keys, contexts = append(keys, object.key), append(contexts, object.context)
	}
	found.key, found.context = digest.Of(32, keys...), digest.Of(32, contexts...)
	return found
}

// installed lists the objects of a first install.
func (c *comparison) installed(decision plan.Decision, foreseen *deliver.Foreseen) content {
	found, _ := c.contents.Get(revision.TargetID(decision.Target), func() (content, error) {
		var found content
		for _, release := range foreseen.Releases {
			for _, object := range release.Objects {
				if c.Content {
					found.objects = append(found.objects, c.compareObjects(nil, object))
				} else {
					found.objects = append(found.objects, named(object.Ref, Add).sealed())
				}
			}
		}
		return found.sealed(), nil
	})
	return found
}

// updated compares what runs with a new target.
func (c *comparison) updated(ctx context.Context, was *v1alpha1.Assignment, decision plan.Decision, foreseen *deliver.Foreseen) content {
	gone := leaving(inventory.Of(c.releasesOf(ctx, was)...), foreseen)
	key := []string{revision.TargetID(c.running(was)), was.Listed, revision.TargetID(decision.Target)}
	for _, object := range gone {
		key = append(key, object.key)
	}
	found, _ := c.contents.Get(digest.Of(32, key...), func() (content, error) {
		found := content{objects: gone}
		rev, before, err := c.before(ctx, was)
		if err != nil {
			found.notes = []string{words.Line("any of its objects may change; what runs now cannot be rendered, because " + err.Error())}
			for _, ref := range inventory.Of(deliver.Recorded(foreseen.Releases)...) {
				found.objects = append(found.objects, named(ref, Update).sealed())
			}
			return found.sealed(), nil
		}
		found.objects = append(found.objects, c.compareReleases(before, foreseen.Releases)...)
		found.notes = slices.Concat(
			releaseNotes(before, foreseen.Releases, len(found.objects) == 0),
			settingNotes(rev, decision.Revision), operatorNotes(decision.Revision.Addon, found.objects))
		found.same = len(found.objects)+len(found.notes) == 0
		return found.sealed(), nil
	})
	return found
}

// compareReleases returns the objects that are new or changed.
func (c *comparison) compareReleases(before, after []render.Release) []*Object {
	had := map[string]*render.Object{}
	for _, release := range before {
		for i := range release.Objects {
			had[release.Objects[i].Key()] = &release.Objects[i]
		}
	}
	var objects []*Object
	for _, release := range after {
		for _, object := range release.Objects {
			old := had[object.Key()]
			if old != nil && bytes.Equal(old.JSON, object.JSON) {
				continue
			}
			if changed := c.compareObjects(old, object); len(changed.Diff) > 0 {
				objects = append(objects, changed)
			}
		}
	}
	return objects
}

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
		switch {
		case !sameObjects || old.Chart == nil && now.Chart == nil:
		case old.Chart == nil || now.Chart == nil || old.Chart.Digest != now.Chart.Digest || old.Chart.Source.Repo != now.Chart.Source.Repo:
			notes = append(notes, "the chart of step "+now.Step+" changes, and no object does")
		case len(old.Chart.Values)+len(now.Chart.Values) > 0 && !reflect.DeepEqual(old.Chart.Values, now.Chart.Values):
			notes = append(notes, "the values of step "+now.Step+" change, and no object does: is a key misspelt?")
		}
	}
	return notes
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
		setting("driftPolicy", cmp.Or(before.Entry.DriftPolicy, v1alpha1.DriftCorrect), cmp.Or(after.Entry.DriftPolicy, v1alpha1.DriftCorrect)),
		setting("chartDelivery", cmp.Or(before.Entry.ChartDelivery, v1alpha1.ChartReference), cmp.Or(after.Entry.ChartDelivery, v1alpha1.ChartReference)),
		setting("serviceAccount", cmp.Or(before.ServiceAccount, "(none)"), cmp.Or(after.ServiceAccount, "(none)")),
		setting("bootstrap", before.Addon.Bootstrap, after.Addon.Bootstrap),
		setting("dependsOn", list(before.Addon.DependsOn), list(after.Addon.DependsOn)),
		setting("healthChecks", checks(before), checks(after)),
		setting("ignoreDrift", ignored(before), ignored(after)))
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
		return o.Change == Update && (!builtin || o.RestartsPods)
	})
	if len(run) == 0 || !steers {
		return nil
	}
	return []string{fmt.Sprintf("its operator may restart the pods of %s", words.Some(run))}
}
