package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/style"
	"github.com/fitout-dev/fitout/internal/kube/steer"
)

func newRolloutStatus() *cobra.Command {
	var format string
	cmd := onSet(&cobra.Command{
		Use:   "status",
		Short: "Show where each add-on's rollout stands, and on which clusters",
		Long:  "Show where each add-on's rollout stands, and on which clusters.\nThe exit code is 0 if every rollout is complete, 1 if not (also while one waits for an approval or a window) or if a first install fails, and 2 if the set cannot be read.",
		Example: `  fitout rollout status capi-classes/aws-kubeadm
  fitout rollout status capi-classes/aws-kubeadm --addon calico -o json`,
	}, func(cmd *cobra.Command, set steer.Set) error {
		report, err := set.Status(cmd.Context())
		if err != nil {
			return err
		}
		if !report.Observed {
			warnf(cmd, "no manager has seen the last edit of AddonSet %s yet; if this lasts, check that fitout is running", report.Set)
		}
		return cmp.Or(printReport(cmd.OutOrStdout(), format, report, rolloutTables), findingsIf(!report.Complete()))
	})
	addOutput(cmd, &format)
	return cmd
}

// rolloutTables lists the add-ons, then the clusters that are changing or in trouble, then what to do.
func rolloutTables(report steer.Report) string {
	addons := [][]string{{"ADDON", "PHASE", "READY", "QUEUED", "REVISION", "LAST GOOD"}}
	clusters := [][]string{{"CLUSTER", "ADDON", "STEP", "HEALTH", "MESSAGE"}}
	var notes string
	for _, addon := range report.Addons {
		if addon.Idle() {
			continue
		}
		addons = append(addons, []string{
			addon.Name, cmp.Or(string(addon.Phase), "-"), fmt.Sprintf("%d/%d", addon.Ready, addon.Clusters), fmt.Sprint(addon.Queued),
			cmp.Or(addon.Revision, "-"), cmp.Or(addon.LastGoodRevision, "-"),
		})
		for _, c := range addon.Members {
			quiet := slices.Contains([]string{steer.StepUpToDate, steer.StepQueued, string(v1alpha1.TrialPassed), string(v1alpha1.TrialRolledBack)}, c.Step)
			if !quiet || c.Health != v1alpha1.StateReady {
				clusters = append(clusters, []string{c.Cluster, addon.Name, c.Step, string(c.Health), c.Message})
			}
		}
		for _, note := range rolloutNotes(report.Set, addon) {
			notes += style.Printable(note) + "\n"
		}
	}
	if report.Error != "" {
		notes += style.Printable("no change starts until this is mended: "+report.Error) + "\n"
	}
	sections := []string{alignRows(addons)}
	if len(clusters) > 1 {
		sections = append(sections, alignRows(clusters))
	}
	if notes != "" {
		sections = append(sections, notes)
	}
	return strings.Join(sections, "\n")
}

func rolloutNotes(set string, addon steer.Addon) []string {
	var notes []string
	if message := cmp.Or(addon.Error, addon.Message); message != "" {
		notes = append(notes, addon.Name+": "+message)
	}
	if addon.Held && addon.Phase != v1alpha1.RolloutPaused {
		notes = append(notes, fmt.Sprintf(`%s: the next change will wait for "fitout rollout resume %s"`, addon.Name, set))
	}
	if addon.OfferedBuiltin != "" {
		notes = append(notes, fmt.Sprintf(`%s: this fitout carries a changed built-in; roll it out with "fitout rollout accept %s --addon %[1]s"`, addon.Name, set))
	}
	return notes
}
