package plan

import (
	"slices"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"k8s.io/apimachinery/pkg/api/equality"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/revision"
)

// Current reports whether an assignment is what an entry gives the cluster now, going by the revision that the set's
// status names. It reads no Secret, so anyone who may see a status can tell that it is out of date.
func Current(a *v1alpha1.Assignment, set *v1alpha1.AddonSet, entry v1alpha1.Entry, c *clusterv1.Cluster) bool {
	own, problem := applyOverrides(entry, c)
	controls := entry.Controls
	controls.Paused = own.paused || set.Spec.Paused
	if a.Controls != controls {
		return false
	}
	if installedOnce(entry, a) {
		return true
	}
	status := set.Status.Addon(entry.Name)
	return problem == nil && status != nil && status.Error == "" && revision.Base(status.Revision) == revision.Base(a.Revision) &&
		a.Pinned == (own.version != "") && (own.version == "" || own.version == a.Version) && slices.EqualFunc(own.values, a.Overrides, sameJSON) &&
		slices.Equal(own.valuesFrom, revision.Unpinned(a.ValuesFrom)) &&
		equality.Semantic.DeepEqual(own.patches, a.Patches)
}

func sameJSON(a, b string) bool { return jsonpatch.Equal([]byte(a), []byte(b)) }
