package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/spf13/cobra"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/cli/preview"
	"github.com/fitout-dev/fitout/internal/content/engine"
	"github.com/fitout-dev/fitout/internal/core/cluster"
	"github.com/fitout-dev/fitout/internal/core/plan"
	"github.com/fitout-dev/fitout/internal/core/seq"
)

// planReport is the JSON of "fitout plan". Fields may be added, never changed.
type planReport struct {
	// Kubernetes is the minor that --kubernetes gave.
	Kubernetes string           `json:"kubernetes,omitempty"`
	Clusters   []plannedCluster `json:"clusters"`
}

type plannedCluster struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// FromKubernetes is, with --kubernetes, the minor that the cluster runs.
	FromKubernetes string         `json:"fromKubernetes,omitempty"`
	Addons         []plannedAddon `json:"addons"`
	Warnings       []string       `json:"warnings,omitempty"`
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
	// FromVersion is, with --kubernetes, the version before the upgrade, and Limit why it cannot follow.
	FromVersion string                 `json:"fromVersion,omitempty"`
	Limit       *v1alpha1.UpgradeLimit `json:"limit,omitempty"`
}

type planCommand struct {
	from               fileFlags
	kubernetes, format string
	live               bool
	kube               kubeFlags
}

func newPlan() *cobra.Command {
	p := &planCommand{}
	cmd := &cobra.Command{
		Use:   "plan (-f PATH | --live)",
		Short: "Show which add-ons and versions each cluster gets, and why not",
		Long: `Show which add-ons and versions each cluster gets, and why not. It evaluates skip, values and manifests,
and downloads nothing, so it cannot see inside charts or URLs.

With --kubernetes, show what each add-on moves to if its cluster is upgraded to that minor, and which cannot follow.
With --live, any files are laid over the management cluster as "kubectl apply" would.

Exit code: 0; 1 if an add-on has an error or cannot follow; 2 if the input is unreadable or invalid.`,
		Example: `  fitout plan -f clusters/
  fitout plan -f clusters/ --cluster prod/eu-1    # also says why a set does not match
  fitout plan --live --kubernetes 1.36            # before an upgrade
  kustomize build . | fitout plan -f - -o json`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return p.run(cmd) },
	}
	p.from.add(cmd)
	cmd.Flags().StringVar(&p.kubernetes, "kubernetes", "", "plan as if every cluster were upgraded to this minor, such as 1.36")
	cmd.Flags().BoolVar(&p.live, "live", false, "take the clusters, the sets and what runs now from the management cluster")
	addOutput(cmd, &p.format)
	p.kube = addKubeFlags(cmd)
	cmd.Flags().Lookup("namespace").Usage = "with --live, only the Clusters of this namespace (default: all)"
	return cmd
}

// oneVersion refuses a list or a typo, of which ParseMinor would take the start.
var oneVersion = regexp.MustCompile(`^\s*v?1\.\d{1,2}(\.(x|\d+([-+][a-zA-Z][\w.+-]*)?))?\s*$`)

// check also cuts --kubernetes down to its minor.
func (p *planCommand) check(cmd *cobra.Command) error {
	if !p.live && *p.kube.Namespace != "" {
		return errors.New("--namespace needs --live; in files, choose a cluster with --cluster")
	}
	if !cmd.Flags().Changed("kubernetes") {
		return nil
	}
	minor, err := cluster.ParseMinor(p.kubernetes)
	if err != nil || !oneVersion.MatchString(p.kubernetes) {
		return fmt.Errorf("--kubernetes %q is not a Kubernetes minor such as 1.36", p.kubernetes)
	}
	p.kubernetes = minor
	return nil
}

func (p *planCommand) run(cmd *cobra.Command) error {
	if err := p.check(cmd); err != nil {
		return err
	}
	read, reportInput := p.from.read, files.reportSets
	if p.live {
		read, reportInput = func(cmd *cobra.Command) (files, error) { return p.from.readLive(cmd, p.kube) }, files.reportMistakes
	}
	in, err := read(cmd)
	if err != nil {
		return err
	}
	sandbox := engine.NewSandbox(engine.Limits{})
	defer sandbox.Close()
	in.world.UseEngine(cmd.Context(), sandbox)
	failed, previewer := reportInput(in, cmd), preview.New(sandbox, nil)
	report := planReport{Kubernetes: p.kubernetes, Clusters: []plannedCluster{}}
	for planned := range preview.Ahead(in.clusters, func(c *clusterv1.Cluster) plannedCluster { return p.cluster(cmd.Context(), previewer, in.world, c) }) {
		if err := cmd.Context().Err(); err != nil {
			return err
		}
		for _, addon := range planned.Addons {
			failed = failed || addon.Action == plan.Error
		}
		report.Clusters = append(report.Clusters, planned)
	}
	warnOfStandIns(cmd, in.world)
	return cmp.Or(printReport(cmd.OutOrStdout(), p.format, report, planTable), findingsIf(failed))
}

func (p *planCommand) cluster(ctx context.Context, previewer *preview.Previewer, w *preview.World, c *clusterv1.Cluster) plannedCluster {
	var result preview.Upgrade
	if p.kubernetes == "" {
		result.Result = previewer.Cluster(ctx, w, c)
	} else {
		result = previewer.Upgrade(ctx, w, c, p.kubernetes)
	}
	planned := plannedFrom(result.Result)
	if p.from.cluster != "" {
		planned.UnmatchedSets, planned.Facts = result.Plan.Misses, &result.View.Facts
	}
	if p.kubernetes == "" {
		return planned
	}
	for i, d := range result.Plan.Addons {
		planned.Addons[i].FromVersion, planned.Addons[i].Limit = d.Course.From, d.Course.Limit
	}
	if planned.FromKubernetes = result.From; plan.CompareMinors(result.From, p.kubernetes) > 0 {
		planned.Warnings = append(planned.Warnings, "it runs Kubernetes "+result.From+" already")
	}
	return planned
}

func plannedFrom(result preview.Result) plannedCluster {
	c := result.View.Cluster
	planned := plannedCluster{Namespace: c.Namespace, Name: c.Name, Addons: []plannedAddon{}, Warnings: result.View.Mistakes()}
	for _, d := range result.Plan.Addons {
		addon := plannedAddon{Name: d.Name, Set: d.Set, Version: d.Target.Version, Action: d.Action, Reason: d.Message, Warnings: append([]string{}, d.Warnings...)}
		if d.Action == plan.Deliver && (d.Controls.Paused || cluster.Paused(c)) {
			addon.Warnings = append(addon.Warnings, plan.PausedWarning)
		}
		planned.Addons = append(planned.Addons, addon)
	}
	return planned
}

func planTable(report planReport) string {
	const version, note = 2, 5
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
			if addon.FromVersion != "" && addon.FromVersion != addon.Version {
				row[version] = addon.FromVersion + " -> " + cmp.Or(addon.Version, "none")
			}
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
