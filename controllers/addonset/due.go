package addonset

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fitout-dev/fitout/api/v1alpha1"
)

// reportEvery is how often a set's status is written for its counts and messages alone.
const reportEvery = 5 * time.Second

// statusDue says whether to write a set's status now, or else in how long. Revisions and failures are written
// at once, because later passes decide from them. changing says that a rollout is changing clusters.
func statusDue(stored, wanted *v1alpha1.AddonSetStatus, changing bool, sinceLast time.Duration) (now bool, in time.Duration) {
	sameEntries := func(same func(a, b v1alpha1.EntryStatus) bool) bool {
		return slices.EqualFunc(stored.Addons, wanted.Addons, same)
	}
	switch {
	case equality.Semantic.DeepEqual(stored, wanted):
		return false, 0
	case Published(stored) != Published(wanted),
		!sameEntries(func(a, b v1alpha1.EntryStatus) bool { return equality.Semantic.DeepEqual(a.Failure, b.Failure) }):
		return true, 0
	case changing:
		return false, reportEvery
	case sinceLast >= reportEvery,
		!sameEntries(func(a, b v1alpha1.EntryStatus) bool { return a.Phase == b.Phase }),
		!slices.EqualFunc(stored.Conditions, wanted.Conditions, func(a, b metav1.Condition) bool { return a.Status == b.Status }):
		return true, 0
	}
	return false, reportEvery - sinceLast
}
