// Package labtest ties a lab's life to a test's.
package labtest

import (
	"os"
	"strings"
	"testing"

	"github.com/fitout-dev/fitout/e2e/lab"
)

const tailLines = 25

// Start starts a lab and stops it when the test ends. A crashed component fails the test, and a failed test
// prints the end of each log. With FITOUT_LAB_LOGS set, the whole logs are kept in a folder there.
func Start(t testing.TB, options lab.Options) *lab.Lab {
	t.Helper()
	if options.Progress == nil {
		options.Progress = t.Output()
	}
	if root := os.Getenv("FITOUT_LAB_LOGS"); root != "" && options.Dir == "" {
		options.Dir = logDir(t, root)
	}
	l, err := lab.Start(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := l.Err(); err != nil {
			t.Error(err)
		}
		if t.Failed() && !options.Bare {
			l.PrintLogs(t.Output(), tailLines)
		}
		if err := l.Stop(); err != nil {
			t.Error(err)
		}
	})
	return l
}

func logDir(t testing.TB, root string) string {
	t.Helper()
	if err := os.MkdirAll(root, 0o755); err != nil {
		t.Fatal(err)
	}
	dir, err := os.MkdirTemp(root, strings.ReplaceAll(t.Name(), "/", "_")+"-")
	if err != nil {
		t.Fatal(err)
	}
	return dir
}
