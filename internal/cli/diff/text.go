package diff

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/fitout-dev/fitout/internal/core/rollout"
	"github.com/fitout-dev/fitout/internal/core/seq"
	"github.com/fitout-dev/fitout/internal/core/style"
	"github.com/fitout-dev/fitout/internal/core/words"
)

// limits say where lists are cut.
type limits struct{ clusters, names, lines, crdLines int }

func limitsOf(full bool) limits {
	if full {
		const all = 1 << 30
		return limits{all, all, all, all}
	}
	return limits{clusters: 8, names: 25, lines: 120, crdLines: 12}
}

// Line is one line of a report. Its Mark is "+", "-", "!" or a space, and stays in the first column.
type Line struct {
	Mark string
	Tone style.Tone
	Text string
}

// Entry is one change, ready to be shown.
type Entry struct {
	Title string
	Lines []Line
}

// Entries has the add-ons' changes, and then those of the sets.
func (r *Report) Entries(full bool) []Entry {
	limit := limitsOf(full)
	return slices.Concat(
		seq.Map(r.Groups, func(g *Group) Entry { return Entry{g.title(), g.lines(limit)} }),
		seq.Map(r.Sets, func(s SetChange) Entry { return Entry{s.title(), s.lines(limit)} }))
}

// Contents is Entries without what is said of waves and waits.
func (r *Report) Contents() []Entry {
	return seq.Map(r.Groups, func(g *Group) Entry {
		bare := *g
		bare.changes, bare.Held = nil, ""
		return Entry{bare.title(), bare.lines(limitsOf(false))}
	})
}

// Text writes the report for a terminal. Its errors and warnings are left to the caller.
func (r *Report) Text(out io.Writer, paint style.Painter, full bool) error {
	w := bufio.NewWriter(out)
	for _, entry := range r.Entries(full) {
		fmt.Fprintln(w, paint.Paint(style.Bold, entry.Title))
		for _, l := range entry.Lines {
			fmt.Fprintln(w, paint.Paint(l.Tone, strings.TrimRight(l.Mark+" "+l.Text, " ")))
		}
		fmt.Fprintln(w)
	}
	fmt.Fprintln(w, paint.Paint(style.Bold, r.Summary()))
	return w.Flush()
}

// Summary is the report in one sentence.
func (r *Report) Summary() string {
	counts, clusters := map[string]int{}, map[string]bool{}
	for _, change := range r.Changes {
		counts[string(change.Change)+string(change.Removal)]++
		clusters[change.Cluster] = true
	}
	var parts []string
	for _, kind := range [][2]string{
		{string(Remove) + string(Uninstalled), "to uninstall"}, {string(Remove) + string(Kept), "to remove with objects kept"},
		{string(Remove) + string(ClusterGone), "gone with a cluster"}, {string(Update), "to update"}, {string(Add), "to add"},
	} {
		if counts[kind[0]] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[kind[0]], kind[1]))
		}
	}
	summary := fmt.Sprintf("No changes on %s.", words.Count(r.Clusters, "cluster"))
	if len(parts) > 0 {
		summary = fmt.Sprintf("Add-ons change on %d of %s: %s.", len(clusters), words.Count(r.Clusters, "cluster"), strings.Join(parts, ", "))
	}
	if len(r.Sets) > 0 {
		if len(parts) == 0 {
			summary = fmt.Sprintf("Add-ons stay as they are on %s.", words.Count(r.Clusters, "cluster"))
		}
		summary += fmt.Sprintf(" The rollout of %s changes.", words.Count(len(r.Sets), "set"))
	}
	if len(r.Errors) > 0 {
		summary += fmt.Sprintf(" %s: an add-on with an error stays as it is.", words.Count(len(r.Errors), "error"))
	}
	return summary
}

// String names the add-on, the clusters and the problem.
func (p Problem) String() string {
	switch {
	case len(p.Clusters) > 0:
		return p.Addon + " on " + words.Some(p.Clusters) + ": " + p.Message
	case p.Addon != "":
		return p.Addon + ": " + p.Message
	}
	return p.Message
}

func (g *Group) verb() string {
	switch {
	case g.Removal == Uninstalled:
		return "Uninstall"
	case g.Change == None:
		return "Unchanged"
	}
	return string(g.Change)
}

func (g *Group) versions() string {
	if g.FromVersion != "" && g.ToVersion != "" && g.FromVersion != g.ToVersion {
		return g.FromVersion + " → " + g.ToVersion
	}
	return cmp.Or(g.ToVersion, g.FromVersion)
}

func (g *Group) title() string {
	title := strings.TrimSpace(g.verb() + " " + g.Addon + " " + g.versions())
	if len(g.Clusters) == 1 {
		title += " on " + g.Clusters[0]
	} else {
		title += fmt.Sprintf(", the same on %d clusters", len(g.Clusters))
	}
	if flags := g.flags(); len(flags) > 0 {
		title += " (" + strings.Join(flags, "; ") + ")"
	}
	return title
}

func (g *Group) flags() []string {
	var flags []string
	for _, flag := range []struct {
		set  bool
		text string
	}{
		{g.Removal == Uninstalled, "its objects are deleted"},
		{g.Removal == Kept, "its objects are kept, unmanaged"},
		{g.Removal == ClusterGone, "the Cluster itself is removed"},
		{g.Change == Update && slices.ContainsFunc(g.Objects, func(o *Object) bool { return o.Change == Remove && !o.Kept }), "deletes objects"},
		{g.Immutable, "changes an immutable field"},
		{g.RestartsPods, "restarts pods"},
		{g.Held != "", "held"},
		{g.waits(func(w *Wait) bool { return w.Approval != nil }), "needs approval"},
		{g.waits(func(w *Wait) bool { return w.Windows != nil || w.Mistake != "" }), "needs a window"},
	} {
		if flag.set {
			flags = append(flags, flag.text)
		}
	}
	return flags
}

// lines is all of a group but its title.
func (g *Group) lines(limit limits) []Line {
	lines := g.waves(limit.clusters)
	if g.Held != "" {
		lines = append(lines, Line{"!", style.Yellow, "it waits while " + g.Held})
	}
	for _, note := range g.Notes {
		lines = append(lines, Line{" ", style.Plain, note})
	}
	if g.ContextVaries {
		lines = append(lines, Line{" ", style.Faint, "unchanged lines are those of " + g.Clusters[0]})
	}
	names := 0
	for _, object := range g.Objects {
		if len(object.Diff) == 0 || object.ref().IsCRD() && len(object.Diff) > limit.crdLines {
			if object.Change != Remove || object.Kept { // a deletion is never left out
				if names++; names > limit.names {
					continue
				}
			}
		}
		lines = append(lines, object.lines(limit)...)
	}
	if names > limit.names {
		lines = append(lines, Line{" ", style.Faint, "… and " + words.Count(names-limit.names, "more object") + "; --full shows all"})
	}
	return lines
}

// waves lists the clusters in the order in which they change, with what they wait for.
func (g *Group) waves(limit int) []Line {
	when := func(c Change) string {
		switch {
		case c.AtOnce:
			return "at once"
		case c.wave == 0 && c.Wave == rollout.LastWave:
			return "by rollout" // the set has no waves
		}
		return "wave " + c.Wave
	}
	position := func(c Change) int {
		if c.AtOnce {
			return -1
		}
		return c.wave
	}
	var order []Change
	clusters := map[string][]string{}
	key := func(c Change) string { return fmt.Sprint(when(c), c.WaitsFor.lines()) }
	for _, change := range slices.SortedStableFunc(slices.Values(g.changes), func(a, b Change) int { return position(a) - position(b) }) {
		alike := key(change)
		if clusters[alike] == nil {
			order = append(order, change)
		}
		clusters[alike] = append(clusters[alike], change.Cluster)
	}
	var lines []Line
	for _, first := range order {
		lines = append(lines, Line{" ", style.Plain, when(first) + ": " + listed(clusters[key(first)], limit)})
		lines = append(lines, first.WaitsFor.lines()...)
	}
	return lines
}

func listed(names []string, limit int) string {
	if more := len(names) - limit; more > 0 {
		return fmt.Sprintf("%s, %d more", strings.Join(names[:limit], ", "), more)
	}
	return strings.Join(names, ", ")
}

func (o *Object) lines(limit limits) []Line {
	head := Line{"!", style.Yellow, o.ref().Describe()}
	if o.Hook {
		head.Text += " (hook)"
	}
	switch {
	case o.Kept && o.Hook:
		head = Line{" ", style.Plain, head.Text + " no longer runs"}
	case o.Kept:
		head = Line{" ", style.Plain, head.Text + " (kept on the cluster)"}
	case o.Change == Remove:
		head = Line{"-", style.Red, head.Text + " (deleted)"}
	case o.Change == Add:
		head.Mark, head.Tone = "+", style.Green
	}
	if o.RestartsPods {
		head.Text += " (restarts pods)"
	}
	if o.Masked {
		head.Text += " (content hidden)"
	}
	shown := o.Diff[:min(len(o.Diff), limit.lines)]
	if o.ref().IsCRD() && len(o.Diff) > limit.crdLines {
		head.Text, shown = head.Text+" ("+tally(o.Diff)+")", nil
	}
	lines := []Line{head}
	if len(o.Immutable) > 0 {
		lines = append(lines, Line{"!", style.Red, "  immutable: " + strings.Join(o.Immutable, ", ") + "; the update fails unless the object is deleted first"})
	}
	tones := map[byte]style.Tone{'+': style.Green, '-': style.Red}
	for _, text := range shown {
		if text[0] == '@' {
			lines = append(lines, Line{" ", style.Cyan, "  " + text})
		} else {
			lines = append(lines, Line{text[:1], tones[text[0]], "  " + text[1:]})
		}
	}
	if len(shown) > 0 && len(shown) < len(o.Diff) {
		lines = append(lines, Line{" ", style.Faint, "  … and " + tally(o.Diff[len(shown):]) + "; --full shows all"})
	}
	return lines
}

func tally(diff []string) string {
	counts := map[byte]int{}
	for _, text := range diff {
		counts[text[0]]++
	}
	return fmt.Sprintf("+%d -%d lines", counts['+'], counts['-'])
}
