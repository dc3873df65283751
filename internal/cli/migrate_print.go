package cli

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/fitout-dev/fitout/internal/cli/migrate"
	"github.com/fitout-dev/fitout/internal/core/style"
)

// shownDifferences is how many of an object's differences the table has room for.
const shownDifferences = 20

func (m *migrateCommand) print(cmd *cobra.Command, report migrate.Report) error {
	out := cmd.OutOrStdout()
	if m.format != "table" {
		return printData(out, m.format, report)
	}
	rows := [][]string{{"CLUSTER", "FROM", "TO", "STATE", "OBJECTS"}}
	var details strings.Builder
	for _, c := range report.Clusters {
		for _, move := range c.Moves {
			from, to := move.ResourceSet+move.ChartProxy, strings.Join(move.Addons, ",")
			if m.revert {
				from, to = to, from
			} else if m.toCatalog {
				from, to = to, move.Builtin
			}
			rows = append(rows, []string{c.Namespace + "/" + c.Name, cmp.Or(from, "-"), cmp.Or(to, "-"), string(move.State), tally(move)})
			printMove(&details, c.Namespace+"/"+c.Name+", "+cmp.Or(move.ResourceSet, move.ChartProxy, move.Builtin), move)
		}
	}
	if m.retire {
		rows = slices.Concat(retirements("CLUSTERRESOURCESET", report.ResourceSets), retirements("HELMCHARTPROXY", report.ChartProxies))
	}
	if len(rows) <= 1 {
		fmt.Fprintln(cmd.ErrOrStderr(), m.nothingFound())
		return nil
	}
	_, err := io.WriteString(out, alignRows(rows)+details.String())
	if !m.Apply {
		fmt.Fprintln(cmd.ErrOrStderr(), "Nothing was changed. Add --apply to go ahead with what is Pending.")
	}
	return err
}

func retirements(kind string, sets []migrate.SetReport) (rows [][]string) {
	if len(sets) > 0 {
		rows = [][]string{{kind, "STATE", "REASON"}}
	}
	for _, set := range sets {
		rows = append(rows, []string{set.Namespace + "/" + set.Name, string(set.State), set.Reason})
	}
	return rows
}

func (m *migrateCommand) nothingFound() string {
	switch {
	case m.toCatalog:
		return "No cluster has adopted manifests that a built-in replaces."
	case m.retire:
		return "There is no ClusterResourceSet to retire, and no HelmChartProxy."
	}
	return "No ClusterResourceSet selects any of the clusters, and no HelmChartProxy."
}

// tally is such as "20 unchanged, 2 different".
func tally(move migrate.Move) string {
	var counts []string
	for _, kind := range []struct {
		fate migrate.Fate
		word string
	}{
		{migrate.Unchanged, "unchanged"}, {migrate.Differs, "different"}, {migrate.Missing, "missing"},
		{migrate.Unadoptable, "unadoptable"}, {migrate.Recreated, "to recreate"}, {migrate.LeftOver, "left over"},
	} {
		if count := len(move.Having(kind.fate)); count > 0 {
			counts = append(counts, fmt.Sprintf("%d %s", count, kind.word))
		}
	}
	return strings.Join(counts, ", ")
}

func printMove(out io.Writer, title string, move migrate.Move) {
	line := func(indent int, text string) { fmt.Fprintln(out, strings.Repeat("  ", indent)+style.Printable(text)) }
	if move.Reason == "" && len(move.Notes) == 0 && len(move.Having(migrate.Unchanged)) == len(move.Objects) {
		return
	}
	fmt.Fprintln(out)
	line(0, strings.TrimSpace(title+": "+move.Reason))
	for _, note := range move.Notes {
		line(1, "note: "+note)
	}
	for _, object := range move.Objects {
		if object.Fate == migrate.Unchanged {
			continue
		}
		line(1, strings.TrimSuffix(fmt.Sprintf("%s %s: %s", object.Fate, object.Object, object.Reason), ": "))
		for _, difference := range object.Differences[:min(len(object.Differences), shownDifferences)] {
			line(2, difference.Path)
			for text := range strings.Lines(difference.Live) {
				line(3, "- "+strings.TrimSuffix(text, "\n"))
			}
			for text := range strings.Lines(difference.Source) {
				line(3, "+ "+strings.TrimSuffix(text, "\n"))
			}
		}
		if more := len(object.Differences) - shownDifferences; more > 0 {
			line(2, fmt.Sprintf("%d more; -o json lists all", more))
		}
	}
}
