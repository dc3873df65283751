// Package cli is fitout's command line. Data goes to stdout, progress and errors to stderr.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/fitout-dev/fitout/internal/core/style"
)

// exitCode ends a command that has already said all there is to say.
type exitCode int

func (c exitCode) Error() string { return fmt.Sprintf("exit code %d", int(c)) }

const (
	// exitFindings is a command that worked and found something: an error in an add-on, a change, a cluster not ready.
	exitFindings exitCode = 1
	// exitFailed is any other error.
	exitFailed exitCode = 2
)

// findingsIf is the result of a command that worked.
func findingsIf(found bool) error {
	if found {
		return exitFindings
	}
	return nil
}

// Run runs one command line and returns its exit code.
func Run(args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	root := newRoot()
	root.SetArgs(append([]string{}, args...))
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	var code exitCode
	if err := root.ExecuteContext(ctx); err != nil && !errors.As(err, &code) {
		// cobra sets its suggestions out over several lines.
		message := strings.Replace(err.Error(), "\n\nDid you mean this?\n\t", "; did you mean: ", 1)
		if message != err.Error() {
			message = strings.ReplaceAll(message, "\n\t", ", ")
		}
		for line := range strings.Lines(strings.TrimSpace(message)) {
			fmt.Fprintln(stderr, "error:", style.Printable(strings.TrimSuffix(line, "\n")))
		}
		code = exitFailed
	}
	return int(code)
}

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "fitout",
		Short: "Give Cluster API clusters their add-ons, through Rancher Fleet",
		Example: `  fitout plan -f clusters/
  fitout render -f clusters/ --cluster prod/eu-1 --manifests
  fitout diff --live --to clusters/
  fitout status -A
  fitout ui`,
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	if strings.HasPrefix(filepath.Base(os.Args[0]), "kubectl-") {
		root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl fitout"}
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see \"%s --help\"", err, cmd.CommandPath())
	})
	root.AddCommand(newPlan(), newRender(), newDiff(), newStatus(), newUI(), newRollout(), newConvert(), newMigrate(),
		newCatalog(), newImages(), newMirror(), newManager(), newVersion())
	return root
}
