package cli

import (
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

// Each example is parsed by the command that it names, so a renamed flag cannot stay in the help.
func TestEveryCommandHasHelpWithExamplesThatParse(t *testing.T) {
	var walk func(*cobra.Command)
	walk = func(cmd *cobra.Command) {
		if cmd.Short == "" || !strings.Contains(cmd.Example, cmd.CommandPath()) {
			t.Errorf("%s needs a short description and an example of its own", cmd.CommandPath())
		}
		for example := range strings.Lines(strings.ReplaceAll(cmd.Example, "\\\n", " ")) {
			_, line, found := strings.Cut(example, " fitout ")
			if !found || strings.HasPrefix(strings.TrimSpace(example), "#") {
				continue
			}
			for _, end := range []string{" | ", " > ", " # "} {
				line, _, _ = strings.Cut(line, end)
			}
			named, args, err := newRoot().Find(strings.Fields(line))
			if err == nil {
				err = named.ParseFlags(args)
			}
			if err != nil {
				t.Errorf("%s: %q: %v", cmd.CommandPath(), strings.TrimSpace(example), err)
			}
		}
		for _, child := range cmd.Commands() {
			walk(child)
		}
	}
	walk(newRoot())
}
