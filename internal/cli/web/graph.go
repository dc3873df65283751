package web

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fitout-dev/fitout/internal/core/status"
	"github.com/fitout-dev/fitout/internal/core/words"
)

// The measures of a graph, in pixels.
const (
	nodeWidth, nodeHeight = 176, 46
	columnGap, rowGap     = 48, 12
	// longestName is as many letters as a node has room for.
	longestName = 19
)

// graph is a cluster's add-ons in columns, each to the right of those that it waits for. One with no arrow is left out.
type graph struct {
	Width, Height int
	Nodes         []node
	// Arrows are SVG paths.
	Arrows []string
}

type node struct {
	status.Dependent
	Label string
	X, Y  int
}

// layOut takes add-ons that come after those they wait for. Within a column they keep to the rows of what they wait for, where they can.
func layOut(addons []status.Dependent) (g graph) {
	placed, nextRow := map[string]node{}, map[int]int{}
	for _, addon := range addons {
		awaited := slices.ContainsFunc(addons, func(other status.Dependent) bool { return slices.Contains(other.After, addon.Name) })
		if len(addon.After) == 0 && !awaited {
			continue
		}
		n := node{Dependent: addon, Label: addon.Name}
		if len(n.Label) > longestName {
			n.Label = strings.ToValidUTF8(n.Label[:longestName-1], "") + words.Ellipsis
		}
		for _, name := range addon.After {
			if before := placed[name]; before.X+nodeWidth+columnGap > n.X {
				n.X, n.Y = before.X+nodeWidth+columnGap, before.Y
			}
		}
		n.Y = max(n.Y, nextRow[n.X])
		placed[n.Name], nextRow[n.X] = n, n.Y+nodeHeight+rowGap
		g.Nodes, g.Width, g.Height = append(g.Nodes, n), max(g.Width, n.X+nodeWidth), max(g.Height, n.Y+nodeHeight)
		for _, name := range addon.After {
			// It bends in the last gap, so that it does not cut across a column.
			from, bend := placed[name], n.X-columnGap/2
			g.Arrows = append(g.Arrows, fmt.Sprintf("M%[1]d %[2]dH%[3]dC%[4]d %[2]d %[4]d %[5]d %[6]d %[5]d", from.X+nodeWidth, from.Y+nodeHeight/2, n.X-columnGap, bend, n.Y+nodeHeight/2, n.X-6))
		}
	}
	return g
}
