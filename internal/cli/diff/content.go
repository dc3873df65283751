package diff

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/deliver"
	"github.com/fitout-dev/fitout/internal/core/digest"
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
	found, _ := c.contents.Get(revision.TargetID(decision.Target)+c.seenBy(foreseen.Releases), func() (content, error) {
		var found content
		added := func(object render.Object) *Object {
			if c.Content {
				return c.compareObjects(nil, object)
			}
			return named(object.Ref, Add).sealed()
		}
		for _, object := range objectsOf(foreseen.Releases) {
			found.objects = append(found.objects, added(object))
		}
		for _, hook := range hooksOf(foreseen.Releases) {
			found.objects = append(found.objects, added(hook).asHook())
		}
		return found.sealed(), nil
	})
	return found
}

// updated compares what runs with a new target.
func (c *comparison) updated(ctx context.Context, was *v1alpha1.Assignment, decision plan.Decision, foreseen *deliver.Foreseen) content {
	gone := leaving(inventory.Of(c.releasesOf(ctx, was)...), foreseen)
	key := []string{revision.TargetID(c.running(was)), was.Listed, revision.TargetID(decision.Target), c.seenBy(foreseen.Releases)}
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
		had := objectsOf(before)
		found.pairNamesakes(had, objectsOf(foreseen.Releases))
		found.objects = slices.Concat(found.objects, c.changed(had, objectsOf(foreseen.Releases)), c.changedHooks(hooksOf(before), hooksOf(foreseen.Releases)))
		found.notes = slices.Concat(found.notes,
			releaseNotes(before, foreseen.Releases, len(found.objects) == 0),
			settingNotes(rev, decision.Revision), operatorNotes(decision.Revision.Addon, found.objects))
		found.same = len(found.objects)+len(found.notes) == 0
		if !found.same && slices.ContainsFunc(foreseen.Releases, func(r render.Release) bool { return r.Open.StandIns }) {
			found.notes = append(found.notes, "values that the chart generates are left out; Helm makes them anew unless the chart looks them up")
		}
		return found.sealed(), nil
	})
	return found
}

// pairNamesakes takes an object of unknown scope whose namespace changes for an update: its kind may have no namespace.
// It gives the old object in had the new one's name.
func (found *content) pairNamesakes(had, now []render.Object) {
	has := func(objects []render.Object, ref inventory.Ref) bool {
		return slices.ContainsFunc(objects, func(o render.Object) bool { return o.Key() == ref.Key() })
	}
	found.objects = seq.Filter(found.objects, func(gone *Object) bool {
		ref := gone.ref()
		defines := func(o render.Object) bool { return o.IsCRD() && strings.HasSuffix(o.Name, "."+ref.Group()) }
		if _, known := ref.BuiltinScope(); known || slices.ContainsFunc(now, defines) {
			return true
		}
		ref.Namespace = ""
		old := slices.IndexFunc(had, func(o render.Object) bool { return o.Key() == gone.ref().Key() })
		heir := slices.IndexFunc(now, func(o render.Object) bool { return o.Is(ref) && !has(had, o.Ref) })
		if old < 0 || heir < 0 {
			return true
		}
		had[old].Ref = now[heir].Ref
		found.notes = append(found.notes, "if "+ref.Kind+" is a namespaced kind, "+now[heir].Describe()+" takes the place of "+gone.ref().Describe())
		return false
	})
}

func objectsOf(releases []render.Release) []render.Object {
	return slices.Concat(seq.Map(releases, func(r render.Release) []render.Object { return r.Objects })...)
}

func hooksOf(releases []render.Release) []render.Object {
	return slices.Concat(seq.Map(releases, func(r render.Release) []render.Object { return r.Hooks })...)
}

// changed returns the objects that are new or changed.
func (c *comparison) changed(before, after []render.Object) []*Object {
	// A chart may give one name to several hooks, for different events. They pair up in order.
	had := map[string][]*render.Object{}
	for i := range before {
		had[before[i].Key()] = append(had[before[i].Key()], &before[i])
	}
	var objects []*Object
	for _, object := range after {
		var old *render.Object
		if same := had[object.Key()]; len(same) > 0 {
			old, had[object.Key()] = same[0], same[1:]
		}
		if old != nil && bytes.Equal(old.JSON, object.JSON) {
			continue
		}
		if changed := c.compareObjects(old, object); len(changed.Diff) > 0 {
			objects = append(objects, changed)
		}
	}
	return objects
}

// changedHooks also names those that are dropped. Helm deletes nothing that such a hook has left.
func (c *comparison) changedHooks(before, after []render.Object) []*Object {
	hooks := c.changed(before, after)
	for _, old := range before {
		if !slices.ContainsFunc(after, func(hook render.Object) bool { return hook.Is(old.Ref) }) {
			hooks = append(hooks, removed(old.Ref, true))
		}
	}
	return seq.Map(hooks, (*Object).asHook)
}
