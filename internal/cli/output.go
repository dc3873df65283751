package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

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
			fmt.Fprint(table, printable(cell), "\t")
		}
		fmt.Fprintln(table)
	}
	_ = table.Flush() // writing to memory cannot fail
	for line := range strings.Lines(padded.String()) {
		trimmed.WriteString(strings.TrimRight(line, " \n") + "\n")
	}
	return trimmed.String()
}

// printable keeps users' text from moving the cursor or starting a new line.
func printable(text string) string { return style.Printable(text) }

func warnf(cmd *cobra.Command, format string, args ...any) {
	fmt.Fprintln(cmd.ErrOrStderr(), "warning:", printable(fmt.Sprintf(format, args...)))
}

func errorf(cmd *cobra.Command, format string, args ...any) {
	fmt.Fprintln(cmd.ErrOrStderr(), "error:", printable(fmt.Sprintf(format, args...)))
}
