//go:build e2e

// Package bench measures fitout beside Fleet, ClusterResourceSet and Helm. docs/performance.md has the method.
// A missed target is reported, and fails nothing: only a run that goes wrong does.
package bench

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"text/tabwriter"
	"time"
)

// rows are the report's lines, in the order of measuring. The benchmarks run one after another.
var rows []string

func TestMain(m *testing.M) {
	code := m.Run()
	if len(rows) > 0 {
		table := tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', 0)
		fmt.Fprintf(table, "\nMEASURE\tVALUE\tAT MOST\tRESULT\tFROM\n%s\n", strings.Join(rows, "\n"))
		_ = table.Flush() // stdout
	}
	os.Exit(code)
}

// target reports a measure that has a limit, and the figures that it comes from.
func target(b *testing.B, measure string, value, limit float64, from string, args ...any) {
	result := "met"
	if value > limit {
		result = "MISSED"
	}
	report(b, fmt.Sprintf("%s\t%.3g\t%g\t%s\t%s", measure, value, limit, result, fmt.Sprintf(from, args...)))
}

// figure reports a measure that has no limit.
func figure(b *testing.B, measure, value, from string, args ...any) {
	report(b, fmt.Sprintf("%s\t%s\t\t\t%s", measure, value, fmt.Sprintf(from, args...)))
}

func report(b *testing.B, row string) {
	b.Log(row)
	rows = append(rows, row)
}

func must(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func median(samples []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(samples))[len(samples)/2].Round(time.Millisecond)
}

func ratio[T time.Duration | uint64](a, b T) float64 { return float64(a) / float64(b) }

func megabytes[T uint64 | int64 | int](bytes T) string {
	return fmt.Sprintf("%.0f MB", float64(bytes)/1e6)
}

func seconds(d time.Duration) string { return fmt.Sprintf("%.1f s", d.Seconds()) }
