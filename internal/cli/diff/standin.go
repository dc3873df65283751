package diff

import (
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/plan"
	"github.com/fitout-dev/fitout/internal/core/revision"
)

// standInNotes names each stand-in that is new to a target or has other ciphertext, so that it never passes for no change.
func (c *comparison) standInNotes(was v1alpha1.Target, decision plan.Decision) (notes []string) {
	var had []revision.Source
	if before := c.revisions[revisionKey(was)].Value; before != nil {
		had = before.StandInsAt(was)
	}
	for _, source := range decision.Revision.StandInsAt(decision.Target) {
		if !slices.ContainsFunc(had, func(old revision.Source) bool { return reflect.DeepEqual(old, source) }) {
			name := source.String()
			if source.Data == nil && isOwn(decision.Revision, source) {
				name = "the cluster's own " + source.Kind // with its name, each cluster would be an entry of its own
			}
			notes = append(notes, fmt.Sprintf("what it reads of %s is new or changed, and cannot be shown: that is %s", name, source.StandIn))
		}
	}
	return slices.Compact(notes)
}

func isOwn(rev *revision.Revision, source revision.Source) bool {
	return rev.Own != nil && slices.ContainsFunc(slices.Collect(maps.Values(rev.Own.OfCluster)), func(own revision.Source) bool { return own.String() == source.String() })
}
