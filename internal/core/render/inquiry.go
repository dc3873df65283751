package render

import (
	"context"
	"maps"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fitout-dev/fitout/internal/core/inventory"
	"github.com/fitout-dev/fitout/internal/core/revision"
)

// Live is a cluster that can be asked.
type Live interface {
	// Serves returns its Kubernetes version, and its APIs as GROUP/VERSION and GROUP/VERSION/KIND, sorted.
	Serves(context.Context) (version string, apis []string, err error)
	// GetAll has nil for an object that does not exist.
	GetAll(context.Context, []inventory.Ref) ([]*unstructured.Unstructured, error)
}

// Inquiry puts charts' questions to one cluster. It lasts for one pass, and is safe for concurrent use.
// What the cluster does not answer stays open, as it does offline.
type Inquiry struct {
	// Live is nil if the cluster cannot be reached.
	Live Live

	once    sync.Once
	version string
	apis    []string
}

// mostRounds bounds lookups whose names come from earlier lookups.
const mostRounds = 4

// Render calls render with more of the cluster's answers, until the charts have no question left that it may answer.
func (q *Inquiry) Render(ctx context.Context, rev *revision.Revision, cluster Cluster, render func(Cluster) ([]Release, error)) ([]Release, error) {
	if q.Live == nil || !rev.HasCharts() {
		return render(cluster)
	}
	q.once.Do(func() { q.version, q.apis, _ = q.Live.Serves(ctx) })
	if len(q.apis) == 0 {
		return render(cluster)
	}
	if cluster.served, cluster.Expected = q.apis, nil; q.version != "" {
		cluster.Version = q.version
	}
	for round := 0; ; round++ {
		releases, err := render(cluster)
		refs := answerable(rev, releases)
		if len(refs) == 0 || round == mostRounds {
			return releases, err
		}
		found, failure := q.Live.GetAll(ctx, refs)
		if failure != nil {
			return releases, err
		}
		cluster.objects = withObjects(cluster.objects, refs, found)
	}
}

// answerable leaves Secrets to the agent, since a chart could put one into an error or a name.
// So it does with all lookups under a ServiceAccount, which may see less than fitout does.
func answerable(rev *revision.Revision, releases []Release) (refs []inventory.Ref) {
	for _, release := range releases {
		for _, ref := range release.Open.Lookups {
			if ref.Name != "" && ref.Kind != "Secret" && rev.ServiceAccount == "" && !slices.Contains(refs, ref) {
				refs = append(refs, ref)
			}
		}
	}
	return refs
}

func withObjects(known map[inventory.Ref][]byte, refs []inventory.Ref, found []*unstructured.Unstructured) map[inventory.Ref][]byte {
	all := map[inventory.Ref][]byte{}
	maps.Copy(all, known)
	for i, object := range found {
		if all[refs[i]] = nil; object != nil {
			object.SetManagedFields(nil)
			all[refs[i]], _ = object.MarshalJSON() // it came from JSON
		}
	}
	return all
}
