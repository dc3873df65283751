package cli

import (
	"cmp"
	"slices"

	"github.com/spf13/cobra"

	"github.com/fitout-dev/fitout/internal/cli/preview"
	"github.com/fitout-dev/fitout/internal/content/engine"
	"github.com/fitout-dev/fitout/internal/core/cluster"
	"github.com/fitout-dev/fitout/internal/core/plan"
	"github.com/fitout-dev/fitout/internal/core/seq"
)

// planReport is the JSON of "fitout plan". Fields may be added, never changed.
type planReport struct {
	Clusters []plannedCluster `json:"clusters"`
}

type plannedCluster struct {
	Namespace string         `json:"namespace"`
	Name      string         `json:"name"`
	Addons    []plannedAddon `json:"addons"`
	Warnings  []string       `json:"warnings,omitempty"`
	// UnmatchedSets and Facts are given for one cluster only: they would swamp a long list.
	UnmatchedSets []plan.Miss    `json:"unmatchedSets,omitempty"`
	Facts         *cluster.Facts `json:"facts,omitempty"`
}

type plannedAddon struct {
	Name     string      `json:"name"`
	Set      string      `json:"set"`
	Version  string      `json:"version"`
	Action   plan.Action `json:"action"`
	Reason   string      `json:"reason"`
	Warnings []string    `json:"warnings"`
}

func newPlan() *cobra.Command {
	var from fileFlags
	var format string
	cmd := &cobra.Command{
		Use:   "plan -f PATH",
		Short: "Show which add-ons and versions each cluster gets, and why not",
		Long: `Show which add-ons and versions each cluster gets, and why not. It evaluates skip, values and manifests,
and needs no network, so it cannot see inside charts or URLs.

Exit code: 0; 1 if an add-on has an error; 2 if the input is unreadable or invalid.`,
		Example: `  fitout plan -f clusters/
  fitout plan -f clusters/ --cluster prod/eu-1    # also says why a set does not match
  kustomize build . | fitout plan -f - -o json`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return runPlan(cmd, from, format) },
	}
	from.add(cmd)
	addOutput(cmd, &format)
	return cmd
}

func runPlan(cmd *cobra.Command, from fileFlags, format string) error {
	in, err := from.read(cmd)
	if err != nil {
		return err
	}
	sandbox := engine.NewSandbox(engine.Limits{})
	defer sandbox.Close()
	in.world.UseEngine(cmd.Context(), sandbox)
	failed := in.reportSets(cmd)
	report := planReport{Clusters: []plannedCluster{}}
	for result := range preview.New(sandbox, nil).Each(cmd.Context(), in.world, in.clusters) {
		if err := cmd.Context().Err(); err != nil {
			return err
		}
		planned := plannedFrom(result)
		if from.cluster != "" {
			planned.UnmatchedSets, planned.Facts = result.Plan.Misses, &result.View.Facts
		}
		for _, addon := range planned.Addons {
			failed = failed || addon.Action == plan.Error
		}
		report.Clusters = append(report.Clusters, planned)
	}
	warnOfStandIns(cmd, in.world)
	return cmp.Or(printReport(cmd.OutOrStdout(), format, report, planTable), findingsIf(failed))
}

func plannedFrom(result preview.Result) plannedCluster {
	c := result.View.Cluster
	planned := plannedCluster{Namespace: c.Namespace, Name: c.Name, Addons: []plannedAddon{}, Warnings: clusterWarnings(result.View)}
	for _, d := range result.Plan.Addons {
		addon := plannedAddon{Name: d.Name, Set: d.Set, Version: d.Target.Version, Action: d.Action, Reason: d.Message, Warnings: append([]string{}, d.Warnings...)}
		if d.Action == plan.Deliver && (d.Controls.Paused || cluster.Paused(c)) {
			addon.Warnings = append(addon.Warnings, "it is paused, so nothing is written until that ends")
		}
		planned.Addons = append(planned.Addons, addon)
	}
	return planned
}

// clusterWarnings are the mistakes in a Cluster itself, whether or not they affect an add-on.
func clusterWarnings(view cluster.View) []string {
	warnings := slices.Clone(view.Warnings)
	for _, fact := range []string{"Facts.PodCIDRs", "Facts.ServiceCIDRs"} {
		if why := view.Unknown[fact]; why != "" && !slices.Contains(warnings, why) {
			warnings = append(warnings, why)
		}
	}
	return warnings
}

func planTable(report planReport) string {
	const note = 5
	rows := [][]string{{"CLUSTER", "ADD-ON", "VERSION", "ACTION", "SET", "NOTE"}}
	firstOn := map[[2]string]string{}
	for _, c := range report.Clusters {
		name := c.Namespace + "/" + c.Name
		for _, addon := range c.Addons {
			// once spells out an error or warning only for the first cluster that has it.
			once := func(message string) string {
				key := [2]string{addon.Name, message}
				if firstOn[key] = cmp.Or(firstOn[key], name); firstOn[key] != name {
					return "as on " + firstOn[key]
				}
				return message
			}
			row := []string{name, addon.Name, cmp.Or(addon.Version, "-"), string(addon.Action), addon.Set, addon.Reason}
			if addon.Action == plan.Error {
				row[note] = once(addon.Reason)
			}
			for _, warning := range slices.Compact(seq.Map(addon.Warnings, once)) {
				if row[note] != "" { // each further note has a row of its own
					rows, row = append(rows, row), make([]string, len(row))
				}
				row[note] = "warning: " + warning
			}
			rows = append(rows, row)
		}
		for _, miss := range c.UnmatchedSets {
			rows = append(rows, []string{name, "-", "-", "-", miss.Set, "does not match: " + miss.Reason})
		}
		if len(c.Addons)+len(c.UnmatchedSets) == 0 {
			rows = append(rows, []string{name, "-", "-", "-", "-", "no set gives it an add-on; --cluster " + name + " says why"})
		}
		for _, warning := range c.Warnings {
			rows = append(rows, []string{name, "-", "-", "-", "-", "warning: " + warning})
		}
	}
	return alignRows(rows)
}
