package diff

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/plan"
	"github.com/fitout-dev/fitout/internal/core/revision"
	"github.com/fitout-dev/fitout/internal/core/rollout"
	"github.com/fitout-dev/fitout/internal/core/seq"
	"github.com/fitout-dev/fitout/internal/core/teardown"
	"github.com/fitout-dev/fitout/internal/core/words"
)

// SetChange is a change in how a set rolls out. It changes no add-on by itself, but it decides where the next change lands first.
type SetChange struct {
	Set string `json:"set"`
	// Notes has a line for each setting that changes.
	Notes []string `json:"notes"`
	Moves []Move   `json:"moves"`
}

// Move is clusters that go from one wave to another.
type Move struct {
	From     string   `json:"from"`
	To       string   `json:"to"`
	Clusters []string `json:"clusters"`
	// Empties says that the wave which they leave now matches no cluster.
	Empties bool `json:"empties,omitempty"`
}

// setChanges compares the sets that both sides have, and that reach one of the clusters.
func (d *differ) setChanges(clusters []pair) []SetChange {
	changes := []SetChange{}
	for _, now := range d.To.Sets {
		was := setOf(d.From, now.Key())
		if was == nil || !slices.ContainsFunc(now.Members(), func(m revision.Member) bool { return d.wants(m.Name) }) {
			continue
		}
		if !slices.ContainsFunc(clusters, func(p pair) bool { return p.to != nil && d.To.Selects(now, p.to) }) {
			continue
		}
		change := SetChange{Set: now.Key(), Notes: append([]string{}, rolloutNotes(was.AddonSet, now.AddonSet, now.Members())...), Moves: d.moves(*was, now, clusters)}
		if len(change.Notes)+len(change.Moves) > 0 {
			changes = append(changes, change)
		}
	}
	slices.SortFunc(changes, func(a, b SetChange) int { return strings.Compare(a.Set, b.Set) })
	return changes
}

func rolloutNotes(was, now *v1alpha1.AddonSet, members []revision.Member) []string {
	before, after := rollout.PolicyOf(was.Spec.Rollout, nil), rollout.PolicyOf(now.Spec.Rollout, nil)
	changed := func(name string, show func(*v1alpha1.AddonSet, rollout.Policy) string) []string {
		return setting(name, show(was, before), show(now, after))
	}
	notes := changed("waves", func(_ *v1alpha1.AddonSet, p rollout.Policy) string {
		return "[" + strings.Join(seq.Map(p.Waves, func(wave v1alpha1.Wave) string { return wave.Name }), ", ") + "]"
	})
	for _, wave := range after.Waves {
		old := v1alpha1.Wave{Selector: wave.Selector}
		if i := slices.IndexFunc(before.Waves, func(old v1alpha1.Wave) bool { return old.Name == wave.Name }); i >= 0 {
			old = before.Waves[i]
		}
		notes = append(notes, waveNotes(old, wave)...)
	}
	return slices.Concat(notes,
		changed("maxInFlight", func(_ *v1alpha1.AddonSet, p rollout.Policy) string {
			if p.Canary {
				return "one first, then " + p.MaxInFlight.String()
			}
			return p.MaxInFlight.String()
		}),
		changed("soak", func(set *v1alpha1.AddonSet, p rollout.Policy) string {
			if set.Spec.Rollout == nil || set.Spec.Rollout.Soak == nil {
				return "(default)" // it depends on the add-on
			}
			return p.Soak.String()
		}),
		setting("timeout", before.Timeout, after.Timeout),
		setting("windows", rollout.DescribeWindows(before.Windows), rollout.DescribeWindows(after.Windows)),
		changed("onFailure", func(_ *v1alpha1.AddonSet, p rollout.Policy) string {
			if p.Rollback {
				return string(v1alpha1.FailureRollback)
			}
			return string(v1alpha1.FailureHalt)
		}),
		changed("rollout paused", func(set *v1alpha1.AddonSet, _ rollout.Policy) string {
			held := seq.Filter(members, func(m revision.Member) bool { return rollout.Held(set.Annotations, m.Name, m.Alias) })
			return cmp.Or(strings.Join(seq.Map(held, func(m revision.Member) string { return m.Name }), ", "), "(none)")
		}),
		setting("kubernetesUpgrades", cmp.Or(was.Spec.KubernetesUpgrades, v1alpha1.KubernetesUpgradesWarn), cmp.Or(now.Spec.KubernetesUpgrades, v1alpha1.KubernetesUpgradesWarn)),
		changed("onClusterDeletion", func(set *v1alpha1.AddonSet, _ rollout.Policy) string {
			if !teardown.Asks(set) {
				return "keep load balancers"
			}
			return "delete load balancers within " + teardown.Timeout(set).Duration.String()
		}),
		grantNotes("approval", was, now, v1alpha1.ApprovedAnnotation),
		grantNotes("skip of windows", was, now, v1alpha1.SkipWindowsAnnotation),
		undoNotes(was, now, members))
}

func waveNotes(was, now v1alpha1.Wave) []string {
	changed := func(name string, show func(v1alpha1.Wave) string) []string {
		return setting("the "+name+" of wave "+now.Name, cmp.Or(show(was), "(the set's)"), cmp.Or(show(now), "(the set's)"))
	}
	duration := func(d *metav1.Duration) string {
		if d == nil {
			return ""
		}
		return d.Duration.String()
	}
	return slices.Concat(
		changed("selector", func(w v1alpha1.Wave) string { return describeSelector(w.Selector) }),
		changed("approval", func(w v1alpha1.Wave) string { return string(cmp.Or(w.Approval, v1alpha1.ApprovalAutomatic)) }),
		changed("windows", func(w v1alpha1.Wave) string {
			if w.Windows == nil {
				return ""
			}
			return rollout.DescribeWindows(w.Windows)
		}),
		changed("maxInFlight", func(w v1alpha1.Wave) string {
			if w.MaxInFlight == nil {
				return ""
			}
			return w.MaxInFlight.String()
		}),
		changed("soak", func(w v1alpha1.Wave) string { return duration(w.Soak) }),
		changed("timeout", func(w v1alpha1.Wave) string { return duration(w.Timeout) }))
}

// grantNotes names the items that an annotation gains and loses.
func grantNotes(what string, was, now *v1alpha1.AddonSet, annotation string) (notes []string) {
	before := seq.Map(rollout.Grants(was.Annotations[annotation]), rollout.Grant.String)
	after := seq.Map(rollout.Grants(now.Annotations[annotation]), rollout.Grant.String)
	for _, item := range after {
		if !slices.Contains(before, item) {
			notes = append(notes, what+" given: "+item)
		}
	}
	for _, item := range before {
		if !slices.Contains(after, item) {
			notes = append(notes, what+" withdrawn: "+item)
		}
	}
	return notes
}

// undoNotes names each new request to undo. What it takes back is for the manager to find.
func undoNotes(was, now *v1alpha1.AddonSet, members []revision.Member) (notes []string) {
	for _, m := range members {
		before, after := rollout.UndoRequested(was.Annotations, m.Name), rollout.UndoRequested(now.Annotations, m.Name)
		if after != nil && (before == nil || after.At.After(before.At)) {
			notes = append(notes, fmt.Sprintf("undo asked for: %s is to go back from revision %s", m.Name, after.Revision))
		}
	}
	return notes
}

func describeSelector(selector metav1.LabelSelector) string {
	if len(selector.MatchLabels)+len(selector.MatchExpressions) == 0 {
		return "(all)"
	}
	return metav1.FormatLabelSelector(&selector)
}

// moves lists the clusters that stay in a set and change their wave, by its selector or by their own labels.
func (d *differ) moves(was, now plan.Set, clusters []pair) []Move {
	before, after := rollout.PolicyOf(was.Spec.Rollout, nil), rollout.PolicyOf(now.Spec.Rollout, nil)
	moves, sameWaves := []Move{}, reflect.DeepEqual(before.Waves, after.Waves)
	for _, p := range clusters {
		if p.from == nil || p.to == nil || sameWaves && reflect.DeepEqual(p.from.Labels, p.to.Labels) {
			continue
		}
		from, to := before.WaveName(before.WaveOf(p.from.Labels)), after.WaveName(after.WaveOf(p.to.Labels))
		if from == to || !d.From.Selects(was, p.from) || !d.To.Selects(now, p.to) {
			continue
		}
		i := slices.IndexFunc(moves, func(move Move) bool { return move.From == from && move.To == to })
		if i < 0 {
			empties := slices.ContainsFunc(d.To.EmptyWaves(now), func(wave int) bool { return after.WaveName(wave) == from })
			i, moves = len(moves), append(moves, Move{From: from, To: to, Empties: empties})
		}
		moves[i].Clusters = append(moves[i].Clusters, p.key.String())
	}
	return moves
}

func (s SetChange) title() string { return "Update the rollout of AddonSet " + s.Set }

func (s SetChange) lines(limit limits) []Line {
	lines := seq.Map(s.Notes, func(note string) Line { return Line{Mark: " ", Text: words.Line(note)} })
	for _, move := range s.Moves {
		verb, wave := "leave", move.From
		if len(move.Clusters) == 1 {
			verb = "leaves"
		}
		if move.Empties {
			wave += ", which now matches nothing,"
		}
		lines = append(lines, Line{Mark: " ", Text: fmt.Sprintf("%s %s the wave %s for the wave %s", listed(move.Clusters, limit.clusters), verb, wave, move.To)})
	}
	return lines
}
