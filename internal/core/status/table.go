package status

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/seq"
	"github.com/fitout-dev/fitout/internal/core/style"
	"github.com/fitout-dev/fitout/internal/core/words"
)

const (
	// foldFrom is the number of clusters above which equal rows become one.
	foldFrom   = 40
	mostCauses = 10
	gap        = 3
)

type cell struct {
	text string
	tone style.Tone
}

// Table is clusters by add-ons, problems first, and then each cause once.
func (v View) Table(r Report) string {
	var b strings.Builder
	names := r.AddonNames()
	rows, folded := v.rows(r.Clusters, names, func(c Cluster) []cell { return addonCells(c, names) })
	narrow := !v.Wide && width(rows) > v.Width
	if narrow {
		rows, folded = v.rows(r.Clusters, []string{"not ready"}, unreadyCell)
	}
	if len(r.Clusters) > 0 {
		v.writeRows(&b, rows)
	}
	if narrow && len(names) > 0 {
		v.writeRows(&b, addonRows(r.Clusters, names))
	}
	v.writeCauses(&b, r.Causes())
	v.writeLeftovers(&b, r.Clusters)
	b.WriteString(v.Paint.Paint(style.Bold, r.Summary()))
	if folded || narrow {
		b.WriteString("\nEvery row and column: -o wide")
	}
	if len(r.Clusters) > 0 && !r.Ready {
		fmt.Fprintf(&b, "\nWhat to do: %s", v.Paint.Paint(style.Cyan, "fitout status "+r.Clusters[0].Key()))
	}
	return b.String() + "\n"
}

func (v View) rows(clusters []Cluster, headings []string, cells func(Cluster) []cell) (rows [][]cell, folded bool) {
	rows = [][]cell{header(append([]string{"cluster", "state", "ready"}, headings...)...)}
	position, more := map[string]int{}, map[int]int{}
	for _, c := range clusters {
		row := append([]cell{{text: c.Key()}, {string(c.State), toneOf(c.State)}, {text: c.Summary}}, cells(c)...)
		if !v.Wide && len(clusters) > foldFrom {
			key := fmt.Sprint(row[1:])
			if at, known := position[key]; known {
				more[at]++
				continue
			}
			position[key] = len(rows)
		}
		rows = append(rows, row)
	}
	for at, n := range more {
		rows[at][0].text += fmt.Sprintf(" and %d more", n)
	}
	return rows, len(more) > 0
}

func header(names ...string) []cell {
	return seq.Map(names, func(name string) cell { return cell{strings.ToUpper(name), style.Bold} })
}

func addonCells(c Cluster, names []string) []cell {
	cells := slices.Repeat([]cell{{"-", style.Faint}}, len(names))
	for _, addon := range c.Addons {
		i, _ := slices.BinarySearch(names, addon.Name)
		cells[i] = cell{strings.TrimSpace(addon.Version + " " + string(addon.State)), toneOf(addon.State)}
		if addon.State == v1alpha1.StateReady && len(addon.Drifted) > 0 {
			cells[i] = cell{cells[i].text + ", drifted", style.Yellow}
		}
	}
	return cells
}

func unreadyCell(c Cluster) []cell {
	var unready []string
	for _, addon := range slices.SortedStableFunc(slices.Values(c.Addons), func(a, b Addon) int { return urgency(a.State) - urgency(b.State) }) {
		if IsProblem(addon.State) {
			unready = append(unready, addon.Name+" "+string(addon.State))
		}
	}
	if len(unready) == 0 {
		return []cell{{"-", style.Faint}}
	}
	return []cell{{words.Some(unready), toneOf(c.State)}}
}

// addonRows stands in for the columns that do not fit.
func addonRows(clusters []Cluster, names []string) [][]cell {
	ready, wanted, versions := map[string]int{}, map[string]int{}, map[string]map[string]int{}
	for _, name := range names {
		versions[name] = map[string]int{}
	}
	for _, c := range clusters {
		for _, addon := range c.Addons {
			if addon.State == v1alpha1.StateReady {
				ready[addon.Name]++
			} else if !IsProblem(addon.State) {
				continue
			}
			if wanted[addon.Name]++; addon.Version != "" {
				versions[addon.Name][addon.Version]++
			}
		}
	}
	rows := [][]cell{header("add-on", "ready", "versions")}
	for _, name := range names {
		counts := seq.Map(slices.Sorted(maps.Keys(versions[name])), func(version string) string { return fmt.Sprintf("%s (%d)", version, versions[name][version]) })
		count := cell{fmt.Sprintf("%d/%d", ready[name], wanted[name]), style.Green}
		if ready[name] < wanted[name] {
			count.tone = style.Yellow
		}
		rows = append(rows, []cell{{text: name}, count, {text: cmp.Or(strings.Join(counts, ", "), "-")}})
	}
	return rows
}

func columnWidths(rows [][]cell) []int {
	widths := make([]int, len(rows[0]))
	for _, row := range rows {
		for i, c := range row {
			widths[i] = max(widths[i], utf8.RuneCountInString(c.text))
		}
	}
	return widths
}

func width(rows [][]cell) int {
	total := -gap
	for _, w := range columnWidths(rows) {
		total += w + gap
	}
	return total
}

// writeRows pads by itself: a tabwriter would count the colour codes.
func (v View) writeRows(b *strings.Builder, rows [][]cell) {
	widths := columnWidths(rows)
	for _, row := range rows {
		for i, c := range row {
			b.WriteString(v.Paint.Paint(c.tone, c.text))
			if i < len(row)-1 {
				b.WriteString(strings.Repeat(" ", widths[i]-utf8.RuneCountInString(c.text)+gap))
			}
		}
		b.WriteString("\n")
	}
	b.WriteString("\n")
}

// writeLeftovers names them once, with the way out for the first.
func (v View) writeLeftovers(b *strings.Builder, clusters []Cluster) {
	commands := map[string]string{}
	for _, c := range clusters {
		for _, leftover := range c.Leftovers {
			commands[leftover.Object] = leftover.Command
		}
	}
	if objects := slices.Sorted(maps.Keys(commands)); len(objects) > 0 {
		fmt.Fprintf(b, "%s %s; remove it from each, as in:\n    %s\n\n", v.Paint.Paint(style.Yellow, "Warning:"), leftoverWarning(words.Some(objects)), v.Paint.Paint(style.Cyan, commands[objects[0]]))
	}
}

func (v View) writeCauses(b *strings.Builder, causes []Cause) {
	for i, cause := range causes {
		if i == mostCauses && !v.Wide {
			fmt.Fprintf(b, "… and %s\n", words.Count(len(causes)-i, "more cause"))
			break
		}
		fmt.Fprintf(b, "%s%s on %s\n    %s\n", v.mark(cause.State), v.Paint.Paint(style.Bold, cause.Reason), style.Printable(words.Some(cause.Clusters)), v.aged(cause.String()))
	}
	if len(causes) > 0 {
		b.WriteString("\n")
	}
}
