package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fitout-dev/fitout/internal/core/style"
	"github.com/fitout-dev/fitout/internal/kube/steer"
)

func newRollout() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rollout",
		Short: "Follow, approve, pause, resume or undo the rollouts of an AddonSet",
		Example: `  fitout rollout status capi-classes/aws-kubeadm
  fitout rollout undo capi-classes/aws-kubeadm --addon calico`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(
		newRolloutStatus(),
		newRolloutApprove(),
		newRolloutAction("pause", "Admit no more clusters to a change", steer.Set.Pause,
			"Clusters that have begun a change finish it, new clusters get the last good revision, and drift is still repaired."),
		newRolloutAction("resume", "Go on after a pause, a halt or a rollback", steer.Set.Resume,
			"After a halt the failed cluster stays as it is and the next ones go. After a rollback the change is tried again."),
		newRolloutAction("undo", "Return clusters to what they ran before the present or the last rollout", steer.Set.Undo,
			"The rollout then stays stopped until the set changes or is resumed. It only annotates the set, and the manager does the rest."),
		newRolloutAction("accept", "Roll out the changed built-ins that came with an upgrade of fitout", steer.Set.Accept,
			"Until then a set keeps to the form of a built-in that it first had."),
	)
	return cmd
}

func newRolloutAction(verb, short string, act func(steer.Set, context.Context) ([]string, error), more string) *cobra.Command {
	return onSet(&cobra.Command{
		Use: verb, Short: short, Long: short + ".\n" + more,
		Example: fmt.Sprintf("  fitout rollout %s capi-classes/aws-kubeadm\n  fitout rollout %[1]s aws-kubeadm -n capi-classes --addon calico", verb),
	}, func(cmd *cobra.Command, set steer.Set) error {
		lines, err := act(set, cmd.Context())
		for _, line := range lines {
			fmt.Fprintln(cmd.OutOrStdout(), style.Printable(line))
		}
		return err
	})
}

// onSet completes a command that takes one AddonSet of the management cluster.
func onSet(cmd *cobra.Command, run func(*cobra.Command, steer.Set) error) *cobra.Command {
	var set steer.Set
	kube := addKubeFlags(cmd)
	cmd.Use += " [NAMESPACE/]SET"
	cmd.ValidArgsFunction = cobra.NoFileCompletions
	cmd.Flags().StringVar(&set.Addon, "addon", "", "only this add-on")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if set.Key, err = setKey(args, *kube.Namespace); err != nil {
			return fmt.Errorf("%w; see \"%s --help\"", err, cmd.CommandPath())
		}
		if set.Client, err = kube.inspector(); err == nil && set.Key.Namespace == "" {
			set.Key.Namespace, _, err = kube.ToRawKubeConfigLoader().Namespace()
		}
		if err != nil {
			return err
		}
		return run(cmd, set)
	}
	return cmd
}

func setKey(args []string, namespace string) (types.NamespacedName, error) {
	if len(args) != 1 {
		return types.NamespacedName{}, fmt.Errorf("name one AddonSet, as NAMESPACE/SET; got %d arguments", len(args))
	}
	return parseKey(args[0], namespace, "SET")
}
