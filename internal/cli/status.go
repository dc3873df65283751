package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/internal/core/status"
	"github.com/fitout-dev/fitout/internal/core/words"
)

type statusCommand struct {
	format, selector string
	all, watch, wait bool
	timeout          time.Duration
	color            colorFlag
	kube             kubeFlags

	scope  statusScope
	client client.Client
}

func newStatus() *cobra.Command {
	s := &statusCommand{format: "table"}
	cmd := &cobra.Command{
		Use:   "status [NAMESPACE/NAME]",
		Short: "Show how each cluster's add-ons are doing, and what blocks them",
		Long: `Show clusters by add-ons, problems first. For one cluster, show the way from registration to each step,
which sets match it and why the others do not, the first blocker, and the next thing to do.

Exit code: 0 if every cluster that a set selects is ready; 1 if one is not, or there is none; 2 if the command failed.`,
		Example: `  fitout status -A
  fitout status prod/eu-1
  fitout status -n prod -l env=dev --watch
  fitout status prod/eu-1 --wait --timeout 20m`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: s.complete,
		RunE:              s.run,
	}
	flags := cmd.Flags()
	flags.BoolVarP(&s.all, "all-namespaces", "A", false, "the clusters of every namespace")
	flags.StringVarP(&s.selector, "selector", "l", "", "only Clusters with these labels, such as env=dev")
	flags.BoolVarP(&s.watch, "watch", "w", false, "print again after each change")
	flags.BoolVar(&s.wait, "wait", false, "wait until all is ready, then print")
	flags.DurationVar(&s.timeout, "timeout", 0, "end --wait or --watch after this time; 0 is never (default: 15m for --wait)")
	addChoice(cmd, &s.format, "output", "o", "output format", "table", "wide", "json", "yaml")
	s.color.add(cmd)
	s.kube = addKubeFlags(cmd)
	return cmd
}

func (s *statusCommand) complete(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	if *s.kube.Timeout == "0" {
		*s.kube.Timeout = "3s" // a shell must not hang
	}
	c, err := s.kube.inspector()
	if err != nil || len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	namespace, _, _ := s.kube.ToRawKubeConfigLoader().Namespace() // the kubeconfig has just been read
	names := slices.DeleteFunc(clusterNames(cmd.Context(), c, namespace), func(name string) bool { return !strings.HasPrefix(name, typed) })
	return names, cobra.ShellCompDirectiveNoFileComp
}

// parse fills in the scope, all but a namespace that comes from the kubeconfig.
func (s *statusCommand) parse(cmd *cobra.Command, args []string) (err error) {
	if s.scope.selector, err = labels.Parse(s.selector); err != nil {
		return fmt.Errorf("--selector: %w", err)
	}
	if s.timeout < 0 || s.timeout > 0 && !s.wait && !s.watch {
		return errors.New("--timeout is a positive time for --wait or --watch")
	}
	if s.wait && !cmd.Flags().Changed("timeout") {
		s.timeout = 15 * time.Minute
	}
	if s.scope.namespace = *s.kube.Namespace; len(args) == 0 {
		return nil
	}
	if s.all || s.selector != "" {
		return errors.New("a cluster's name does not go with -A or -l; name it as NAMESPACE/NAME")
	}
	key, err := parseKey(args[0], s.scope.namespace, "NAME")
	s.scope.namespace, s.scope.name = key.Namespace, key.Name
	return err
}

func (s *statusCommand) run(cmd *cobra.Command, args []string) (err error) {
	if err := s.parse(cmd, args); err != nil {
		return err
	}
	if s.client, err = s.kube.inspector(); err != nil {
		return err
	}
	if s.all {
		s.scope.namespace = ""
	} else if s.scope.namespace == "" {
		if s.scope.namespace, _, err = s.kube.ToRawKubeConfigLoader().Namespace(); err != nil {
			return err
		}
	}
	snapshot, err := s.scope.read(cmd.Context(), s.client)
	if err != nil {
		return err
	}
	for _, namespace := range snapshot.Hidden {
		warnf(cmd, "you may not list the AddonSets of namespace %s, so a status that is older than they are does not show as such", namespace)
	}
	report := status.Of(snapshot)
	if s.wait || s.watch {
		report, err = s.follow(cmd, report)
	}
	if err == nil && len(report.Clusters) == 0 {
		err = s.explainNone(cmd)
	}
	if err == nil && !s.watch {
		err = s.print(cmd.OutOrStdout(), report)
	}
	return cmp.Or(err, findingsIf(!report.Ready))
}

// explainNone fails for a cluster that was asked for by name, and otherwise says where else to look.
func (s *statusCommand) explainNone(cmd *cobra.Command) error {
	if s.scope.name == "" {
		if s.scope.namespace != "" {
			warnf(cmd, "no Cluster in namespace %s%s; -A looks in all", s.scope.namespace, map[bool]string{true: " has those labels"}[s.selector != ""])
		}
		return nil
	}
	wanted, names := s.scope.namespace+"/"+s.scope.name, clusterNames(context.WithoutCancel(cmd.Context()), s.client, s.scope.namespace)
	hint := words.Hint(wanted, names)
	if i := slices.IndexFunc(names, func(name string) bool { return strings.HasSuffix(name, "/"+s.scope.name) }); i >= 0 {
		hint = "; did you mean " + names[i] + "?"
	}
	return fmt.Errorf("there is no Cluster %s%s", wanted, cmp.Or(hint, `; "fitout status -A" lists them`))
}

func (s *statusCommand) print(out io.Writer, report status.Report) (err error) {
	view := status.View{Paint: s.color.painter(out), Now: time.Now(), Wide: s.format == "wide"}
	view.Width, _ = terminalWidth(out)
	switch {
	case s.format == "json" || s.format == "yaml":
		err = printData(out, s.format, report)
	case s.scope.name != "" && len(report.Clusters) == 1:
		_, err = io.WriteString(out, view.Tree(report.Clusters[0]))
	default:
		_, err = io.WriteString(out, view.Table(report))
	}
	return err
}
