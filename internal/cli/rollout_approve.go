package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/fitout-dev/fitout/internal/kube/steer"
)

func newRolloutApprove() *cobra.Command {
	var asked steer.Approval
	approve := func(set steer.Set, ctx context.Context) ([]string, error) { return set.Approve(ctx, asked) }
	cmd := newRolloutAction("approve", "Let a change into a wave with approval: Manual, or past a closed window", approve,
		"An approval is for one revision and one wave. It only annotates the set, and the annotation can be kept in Git.")
	cmd.Example = `  fitout rollout approve capi-classes/aws-kubeadm    # all that waits for approval
  fitout rollout approve capi-classes/aws-kubeadm --addon calico --wave prod
  fitout rollout approve capi-classes/aws-kubeadm --addon calico --now`
	cmd.Flags().StringVar(&asked.Wave, "wave", "", "only this wave, also ahead of its turn")
	cmd.Flags().StringVar(&asked.Revision, "revision", "", `refuse unless the set is at this revision; "uninstall" stands for a removal`)
	cmd.Flags().BoolVar(&asked.Now, "now", false, "also let this revision start outside the windows")
	return cmd
}
