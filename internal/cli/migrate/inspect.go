package migrate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/fitout-dev/fitout/internal/core/inventory"
	"github.com/fitout-dev/fitout/internal/core/render"
	"github.com/fitout-dev/fitout/internal/core/words"
	"github.com/fitout-dev/fitout/internal/kube/workload"
)

const helmRelease = "meta.helm.sh/release-name"

func objectsOf(releases []render.Release) []render.Object {
	var objects []render.Object
	for _, release := range releases {
		objects = append(objects, release.Objects...)
	}
	return objects
}

// inspect asks the cluster's API server what the releases would make of each object. owners are the Helm releases that may hold one.
func (m *Migrator) inspect(ctx context.Context, cluster *workload.Client, releases []render.Release, owners ...string) ([]Object, error) {
	objects := objectsOf(releases)
	for _, release := range releases {
		owners = append(owners, release.Name)
	}
	found := make([]Object, len(objects))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(8)
	for i, object := range objects {
		group.Go(func() error {
			run := dryRun{Object: object, mask: (object.Secret || object.IsSecret()) && !m.ShowSecrets}
			run.Rehearsal, run.refusal = cluster.Rehearse(ctx, object)
			run.Served = run.Served || slices.ContainsFunc(objects, func(crd render.Object) bool { return crd.IsCRD() && strings.HasSuffix(crd.Name, "."+object.Group()) })
			if run.refusal != nil && (!errors.As(run.refusal, new(*apierrors.StatusError)) || errors.As(run.refusal, &workload.UnreachableError{})) {
				return obstaclef("%v; check the route from here to the cluster", run.refusal)
			}
			found[i] = run.outcome(owners)
			return nil
		})
	}
	return found, group.Wait()
}

// dryRun is what an API server answered to a dry run of one rendered object.
type dryRun struct {
	render.Object
	workload.Rehearsal
	refusal error
	mask    bool
}

// outcome says what the move would do to the object.
func (r dryRun) outcome(owners []string) Object {
	result := Object{Object: r.Describe(), Fate: Unchanged}
	switch {
	case r.refusal != nil:
		result.Fate, result.Reason = Unadoptable, r.whyRefused()
	case !r.Served:
		result.Fate, result.Reason = Unadoptable, "the cluster does not serve "+r.APIVersion+" "+r.Kind
	case r.Live == nil:
		result.Fate = Missing
	default:
		if result.Differences = Compare(r.Live, r.After, r.mask); len(result.Differences) > 0 {
			result.Fate = Differs
		}
		if holder := r.Live.GetAnnotations()[helmRelease]; holder != "" && !slices.Contains(owners, holder) && !r.names(holder) {
			result.Fate, result.Reason = Differs, "it would be taken from the Helm release "+holder
		}
	}
	return result
}

// names reports whether the manifest itself carries that release's name, as a copy of a live object does.
func (r dryRun) names(release string) bool {
	wanted, err := r.Unstructured()
	return err == nil && wanted.GetAnnotations()[helmRelease] == release
}

// immutable names the fields that fitout knows cannot change, or else those that the API server calls so.
func (r dryRun) immutable() []string {
	wanted, err := r.Unstructured()
	if err != nil || r.Live == nil {
		return nil
	}
	fields := inventory.ImmutableChanges(r.Live, wanted)
	if status := new(apierrors.StatusError); len(fields) == 0 && errors.As(r.refusal, &status) && status.ErrStatus.Details != nil {
		for _, cause := range status.ErrStatus.Details.Causes {
			if strings.HasSuffix(cause.Message, "field is immutable") {
				fields = append(fields, cause.Field)
			}
		}
	}
	return fields
}

// immutableReason opens the reason of an object that would have to be deleted first.
const immutableReason = "an immutable field differs: "

func (r dryRun) whyRefused() string {
	if fields := r.immutable(); len(fields) > 0 {
		return immutableReason + strings.Join(fields, ", ")
	}
	if r.mask { // the API server quotes values
		return fmt.Sprintf("the API server refuses it (%s); --show-secrets shows why", apierrors.ReasonForError(r.refusal))
	}
	return words.Line("the API server refuses it: " + r.refusal.Error())
}

// uncovered lists the objects of a ClusterResourceSet that its add-ons do not render.
func uncovered(delivered []inventory.Ref, rendered []render.Object) []Object {
	keys := map[string]bool{}
	for _, object := range rendered {
		bare := object.Ref
		bare.Namespace = ""
		keys[object.Key()], keys[bare.Key()] = true, true
	}
	var found []Object
	for _, ref := range delivered {
		if !keys[ref.Key()] {
			found = append(found, Object{Object: ref.Describe(), Fate: Unadoptable, Reason: "the Addon does not render it; convert the ClusterResourceSet again"})
		}
	}
	return found
}

// checkObjects returns an obstacle if an object cannot be adopted, or differs without the user's consent.
func checkObjects(move Move, acceptDifferences bool) error {
	if names := move.Having(Unadoptable); len(names) > 0 {
		return obstaclef("%s cannot be adopted; correct the source or the object", words.Some(names))
	}
	if names := append(move.Having(Differs), move.Having(Missing)...); len(names) > 0 && !acceptDifferences {
		return obstaclef("the cluster differs from the source in %s; make them agree, or pass --accept-differences to apply the source, which can restart pods", words.Some(names))
	}
	return nil
}
