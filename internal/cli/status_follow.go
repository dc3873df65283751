package cli

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"time"

	"github.com/spf13/cobra"

	"github.com/fitout-dev/fitout/internal/core/status"
	"github.com/fitout-dev/fitout/internal/core/style"
)

// follow reads again until all is ready, for --wait, or the time is up or the user interrupts. It returns the last report.
func (s *statusCommand) follow(cmd *cobra.Command, report status.Report) (status.Report, error) {
	ctx := cmd.Context()
	if s.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, s.timeout)
		defer cancel()
	}
	var shown *status.Report
	var said string
	var failure error
	for pause := time.Second; ctx.Err() == nil || shown == nil; {
		if shown == nil || !reflect.DeepEqual(*shown, report) {
			if err := s.show(cmd, report, shown == nil, &said); err != nil {
				return report, err
			}
			shown = new(report)
		}
		if s.wait && report.Ready {
			return report, nil
		}
		select {
		case <-ctx.Done():
			continue
		case <-time.After(pause):
		}
		started := time.Now()
		snapshot, err := s.scope.read(ctx, s.client)
		switch {
		case err == nil:
			// A large fleet is read less often, so that watching it does not load the API server.
			report, failure, pause = status.Of(snapshot), nil, max(time.Second, 4*time.Since(started))
		case ctx.Err() == nil && failure == nil:
			warnf(cmd, "%v; trying again", err)
			failure = err
		}
	}
	if failure == nil && s.wait && !report.Ready && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		errorf(cmd, "not ready after %s", s.timeout)
	}
	return report, failure
}

// show prints the whole report for --watch, and for --wait alone a line of progress unless that was just said.
func (s *statusCommand) show(cmd *cobra.Command, report status.Report, first bool, said *string) error {
	out := cmd.OutOrStdout()
	if !s.watch {
		progress := report.Summary()
		if len(report.Clusters) > 0 && report.Clusters[0].Blocker != nil {
			progress += " " + report.Clusters[0].Key() + ": " + report.Clusters[0].Blocker.String()
		}
		if !report.Ready && progress != *said {
			fmt.Fprintln(cmd.ErrOrStderr(), "waiting:", style.Printable(progress))
		}
		*said = progress
		return nil
	}
	switch _, isTerminal := terminalWidth(out); {
	case s.format == "json":
	case s.format == "yaml":
		fmt.Fprintln(out, "---")
	case isTerminal:
		fmt.Fprintf(out, "\x1b[H\x1b[2JLast change at %s\n\n", time.Now().Format(time.TimeOnly))
	case !first:
		fmt.Fprintf(out, "\n--- %s\n", time.Now().Format(time.TimeOnly))
	}
	return s.print(out, report)
}
