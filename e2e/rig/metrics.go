package rig

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/fitout-dev/fitout/e2e/lab"
)

// Metric reads one series of the latest manager. series is as it is printed, labels included.
func (r *Rig) Metric(ctx context.Context, series string) (float64, error) {
	text, err := lab.Fetch(ctx, r.MetricsURL)
	if err != nil {
		return 0, err
	}
	for line := range strings.SplitSeq(string(text), "\n") {
		if value, ok := strings.CutPrefix(line, series+" "); ok {
			return strconv.ParseFloat(value, 64)
		}
	}
	return 0, fmt.Errorf("%s has no series %s", r.MetricsURL, series)
}
