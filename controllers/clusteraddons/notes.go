package clusteraddons

import (
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// note is what is remembered of an add-on at one target between passes. Losing it costs a read or a little time.
type note struct {
	target string
	// sound says that the add-on has rendered, and was then in no conflict.
	sound bool
	// checkedAt is when the health checks were last read, and fault is what they said.
	checkedAt time.Time
	fault     string
	// unappliedSince is when the agent was first seen not to have applied the target.
	unappliedSince time.Time
	// unstuckAt is when the record of an unfinished install was last cleared.
	unstuckAt time.Time
	// noBundleSince has, for each chart step that lacks its Bundle, when that was first seen or Fleet was last nudged.
	noBundleSince map[string]time.Time
}

// notebook holds the notes of every cluster. One cluster's are used by one worker, or by its sentry.
type notebook struct{ clusters sync.Map }

func (n *notebook) of(cluster types.NamespacedName, addon, target string) *note {
	found, _ := n.clusters.LoadOrStore(cluster, map[string]*note{})
	notes := found.(map[string]*note)
	if notes[addon] == nil || notes[addon].target != target {
		notes[addon] = &note{target: target, noBundleSince: map[string]time.Time{}}
	}
	return notes[addon]
}

func (n *notebook) forget(cluster types.NamespacedName) { n.clusters.Delete(cluster) }
