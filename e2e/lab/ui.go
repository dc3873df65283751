package lab

import (
	"cmp"
	"context"
	"errors"
	"regexp"

	"github.com/fitout-dev/fitout/e2e/lab/process"
)

var printedURL = regexp.MustCompile(`(?m)^http://\S+$`)

// RunUI starts "fitout ui" as the management cluster's admin, and returns the address that it prints.
func (l *Lab) RunUI(ctx context.Context, fitout string, args ...string) (ui *process.Process, address string, err error) {
	if ui, err = l.Run("fitout-ui", fitout, append([]string{"ui", "--no-browser"}, args...), nil); err != nil {
		return nil, "", err
	}
	err = l.Wait(ctx, "the web view", func(context.Context) error {
		if address = printedURL.FindString(process.Tail(ui.Log, 2)); address == "" {
			return cmp.Or(ui.Crashed(), errors.New("it has printed no address"))
		}
		return nil
	})
	return ui, address, err
}
