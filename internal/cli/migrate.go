package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"

	"github.com/fitout-dev/fitout/internal/cli/migrate"
	"github.com/fitout-dev/fitout/internal/cli/preview"
	"github.com/fitout-dev/fitout/internal/content/engine"
	"github.com/fitout-dev/fitout/internal/core/style"
)

type migrateCommand struct {
	migrate.Options
	kube                      kubeFlags
	sources                   sourceFlags
	revert, retire, toCatalog bool
	builtins                  []string
	format                    string
}

func newMigrate() *cobra.Command {
	m := &migrateCommand{}
	cmd := &cobra.Command{
		Use:   "migrate",
		Short: "Move live clusters off ClusterResourceSets and HelmChartProxies, without restarting a pod",
		Long: `Compare each cluster with what its ClusterResourceSets and HelmChartProxies deliver and, with --apply, hand it to fitout,
one cluster after another. --revert gives clusters back, --retire deletes the sets and proxies at the end, and --to-catalog
goes on from the adopted manifests to the built-in add-ons.

Nothing is written without --apply. A run that was interrupted goes on when it is run again. It covers every namespace
unless --namespace is given, and needs a route to the workload clusters.

Exit code: 0; 1 if something is blocked or unfinished; 2 if the command failed.`,
		Example: `  fitout migrate
  fitout migrate --cluster prod/eu-1 --apply
  fitout migrate --cluster prod/eu-1 --revert --apply
  fitout migrate --retire --apply
  fitout migrate --to-catalog`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return m.run(cmd) },
	}
	flags := cmd.Flags()
	flags.BoolVar(&m.Apply, "apply", false, "make the changes")
	flags.StringSliceVar(&m.Clusters, "cluster", nil, "only this cluster, as NAMESPACE/NAME; may be repeated")
	flags.StringSliceVar(&m.ResourceSets, "resource-set", nil, "only this ClusterResourceSet, as NAMESPACE/NAME; may be repeated")
	flags.StringSliceVar(&m.ChartProxies, "chart-proxy", nil, "only this HelmChartProxy, as NAMESPACE/NAME; may be repeated")
	flags.BoolVar(&m.AcceptDifferences, "accept-differences", false, "apply today's source to objects that differ from it or are missing; pods may restart")
	flags.BoolVar(&m.revert, "revert", false, "give clusters back to their ClusterResourceSets and HelmChartProxies")
	flags.BoolVar(&m.retire, "retire", false, "delete the ClusterResourceSets and HelmChartProxies whose clusters are all ready under fitout, and keep their sources and releases")
	flags.BoolVar(&m.toCatalog, "to-catalog", false, "move from adopted manifests to the built-in add-ons")
	flags.StringSliceVar(&m.builtins, "addon", nil, "with --to-catalog, only this built-in: "+strings.Join(migrate.Builtins(), ", "))
	flags.BoolVar(&m.Recreate, "recreate", false, "with --to-catalog, delete and create anew the workloads that cannot change in place")
	flags.BoolVar(&m.ShowSecrets, "show-secrets", false, "show secret values in differences")
	flags.DurationVar(&m.Timeout, "timeout", 10*time.Minute, "how long to wait for each step")
	addOutput(cmd, &m.format)
	m.sources.add(flags)
	m.kube = addKubeFlags(cmd)
	cmd.MarkFlagsMutuallyExclusive("revert", "retire", "to-catalog", "accept-differences")
	cmd.MarkFlagsMutuallyExclusive("to-catalog", "resource-set")
	cmd.MarkFlagsMutuallyExclusive("to-catalog", "chart-proxy")
	return cmd
}

func (m *migrateCommand) check(cmd *cobra.Command) error {
	// An unset shell variable must not widen the run to everything.
	for name, values := range map[string][]string{"cluster": m.Clusters, "resource-set": m.ResourceSets, "chart-proxy": m.ChartProxies, "addon": m.builtins, "namespace": {*m.kube.Namespace}} {
		if cmd.Flags().Changed(name) && (len(values) == 0 || slices.Contains(values, "")) {
			return fmt.Errorf("--%s is empty; give a name, or leave the flag out", name)
		}
	}
	for _, name := range m.builtins {
		if !slices.Contains(migrate.Builtins(), name) {
			return fmt.Errorf("--addon %s: use one of %s", name, strings.Join(migrate.Builtins(), ", "))
		}
	}
	switch {
	case m.retire && len(m.Clusters) > 0:
		return errors.New("--retire concerns all of a set's clusters; narrow it with --resource-set or --chart-proxy, not --cluster")
	case !m.toCatalog && (m.Recreate || len(m.builtins) > 0):
		return errors.New("--recreate and --addon go with --to-catalog")
	case m.Timeout <= 0:
		return errors.New("--timeout must be above zero")
	}
	return nil
}

func (m *migrateCommand) run(cmd *cobra.Command) error {
	if err := m.check(cmd); err != nil {
		return err
	}
	config, err := m.kube.config()
	if err != nil {
		return err
	}
	m.Namespace, config.WarningHandler = *m.kube.Namespace, rest.NoWarnings{}
	migrator := &migrate.Migrator{Options: m.Options, Progress: func(line string) { fmt.Fprintln(cmd.ErrOrStderr(), style.Printable(line)) }}
	if migrator.Client, err = newClient(config); err != nil {
		return err
	}
	sources, err := m.sources.open()
	if err != nil {
		return err
	}
	sandbox := engine.NewSandbox(engine.Limits{})
	defer sandbox.Close()
	migrator.Previewer = preview.New(sandbox, sources)
	if !m.revert && !m.retire {
		management, err := preview.ReadManagement(cmd.Context(), migrator.Client)
		if err != nil {
			warnf(cmd, "%v", err)
		}
		migrator.Previewer.Use(management)
	}
	report, err := m.step(cmd.Context(), migrator)
	if err != nil {
		return err
	}
	return cmp.Or(m.print(cmd, report), findingsIf(report.Stuck()))
}

func (m *migrateCommand) step(ctx context.Context, migrator *migrate.Migrator) (migrate.Report, error) {
	switch {
	case m.revert:
		return migrator.Revert(ctx)
	case m.retire:
		return migrator.Retire(ctx)
	case m.toCatalog:
		return migrator.ToCatalog(ctx, m.builtins)
	}
	return migrator.Leave(ctx)
}
