package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/fitout-dev/fitout/internal/core/manifest"
	"github.com/fitout-dev/fitout/internal/core/style"
)

// choice is a flag that takes one of a few words.
type choice struct {
	value   *string
	allowed []string
}

func (c choice) String() string { return *c.value }
func (c choice) Type() string   { return "string" }

func (c choice) Set(value string) error {
	i := slices.IndexFunc(c.allowed, func(word string) bool { return strings.EqualFold(word, value) })
	if i < 0 {
		return fmt.Errorf("use one of %s", strings.Join(c.allowed, ", "))
	}
	*c.value = c.allowed[i]
	return nil
}

// addChoice adds such a flag, with completion. Its default is what value holds.
func addChoice(cmd *cobra.Command, value *string, name, shorthand, usage string, allowed ...string) {
	cmd.Flags().VarP(choice{value, allowed}, name, shorthand, usage+": "+strings.Join(allowed, ", "))
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(allowed, cobra.ShellCompDirectiveNoFileComp)))
}

// addOutput adds -o with a table, JSON and YAML.
func addOutput(cmd *cobra.Command, format *string) {
	*format = "table"
	addChoice(cmd, format, "output", "o", "output format", "table", "json", "yaml")
}

// printReport writes a report as JSON or YAML, or as the text that table makes of it.
func printReport[T any](out io.Writer, format string, report T, table func(T) string) error {
	if format != "table" {
		return printData(out, format, report)
	}
	_, err := io.WriteString(out, table(report))
	return err
}

// printData writes a value as JSON or YAML.
func printData(out io.Writer, format string, data any) error {
	if format == "yaml" {
		text, err := manifest.MarshalYAML(data)
		if err == nil {
			_, err = out.Write(text)
		}
		return err
	}
	encoder := json.NewEncoder(out)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(data)
}

// alignRows lays rows out as a table. The first is the header.
func alignRows(rows [][]string) string {
	var padded, trimmed strings.Builder
	table := tabwriter.NewWriter(&padded, 0, 0, 3, ' ', 0)
	for _, row := range rows {
		for _, cell := range row {
			fmt.Fprint(table, style.Printable(cell), "\t")
		}
		fmt.Fprintln(table)
	}
	_ = table.Flush() // writing to memory cannot fail
	for line := range strings.Lines(padded.String()) {
		trimmed.WriteString(strings.TrimRight(line, " \n") + "\n")
	}
	return trimmed.String()
}

func warnf(cmd *cobra.Command, format string, args ...any) {
	fmt.Fprintln(cmd.ErrOrStderr(), "warning:", style.Printable(fmt.Sprintf(format, args...)))
}

func errorf(cmd *cobra.Command, format string, args ...any) {
	fmt.Fprintln(cmd.ErrOrStderr(), "error:", style.Printable(fmt.Sprintf(format, args...)))
}

// colorFlag is --color.
type colorFlag struct{ when string }

func (c *colorFlag) add(cmd *cobra.Command) {
	c.when = "auto"
	addChoice(cmd, &c.when, "color", "", "when to use colour (auto: on a terminal, unless NO_COLOR is set)", "auto", "always", "never")
}

func (c *colorFlag) painter(out io.Writer) style.Painter {
	if c.when != "auto" {
		return c.when == "always"
	}
	_, isTerminal := terminalWidth(out)
	return style.Painter(isTerminal && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb")
}

// terminalWidth returns a generous width for a pipe, and for a terminal that does not know its size.
func terminalWidth(out io.Writer) (width int, isTerminal bool) {
	const generous = 160
	file, ok := out.(*os.File)
	if !ok || !term.IsTerminal(int(file.Fd())) {
		return generous, false
	}
	if width, _, err := term.GetSize(int(file.Fd())); err == nil && width > 0 {
		return width, true
	}
	return generous, true
}
