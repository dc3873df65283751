package cli

import (
	"io"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/fitout-dev/fitout/internal/core/style"
)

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
