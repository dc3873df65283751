package status

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/style"
	"github.com/fitout-dev/fitout/internal/core/words"
)

// View says how a report is written.
type View struct {
	Paint style.Painter
	Now   time.Time
	// Width is how many columns a table may take.
	Width int
	// Wide gives every cluster a row and every add-on a column.
	Wide bool
}

func toneOf(state v1alpha1.State) style.Tone {
	switch {
	case state == v1alpha1.StateReady:
		return style.Green
	case state == v1alpha1.StateFailed || state == v1alpha1.StateBlocked:
		return style.Red
	case IsProblem(state):
		return style.Yellow
	}
	return style.Faint
}

func (v View) mark(state v1alpha1.State) string {
	mark := map[style.Tone]string{style.Green: "✓", style.Red: "✗", style.Yellow: "…", style.Faint: "-"}[toneOf(state)]
	if state == v1alpha1.StateUnknown {
		mark = "?"
	}
	return v.Paint.Paint(toneOf(state), mark) + " "
}

var sinceTime = regexp.MustCompile(`since \d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ`)

// aged adds its age to a time in a message. The status has none, so that it need not be rewritten.
func (v View) aged(message string) string {
	return sinceTime.ReplaceAllStringFunc(style.Printable(message), func(text string) string {
		moment, err := time.Parse(time.RFC3339, strings.TrimPrefix(text, "since "))
		if err != nil {
			return text
		}
		return text + " (" + v.age(moment) + " ago)"
	})
}

func (v View) age(since time.Time) string { return duration.HumanDuration(max(v.Now.Sub(since), 0)) }

// node is a line of a tree, ready to print.
type node struct {
	text     string
	children []node
}

func writeNodes(b *strings.Builder, indent string, nodes []node) {
	for i, n := range nodes {
		branch, below := "├─ ", "│  "
		if i == len(nodes)-1 {
			branch, below = "└─ ", "   "
		}
		b.WriteString(indent + branch + n.text + "\n")
		writeNodes(b, indent+below, n.children)
	}
}

// Tree is one cluster from its sets and its registration to each step. It ends in the first blocker and what to do.
func (v View) Tree(c Cluster) string {
	var b strings.Builder
	fmt.Fprintf(&b, "%s: %s", v.Paint.Paint(style.Bold, "Cluster "+c.Key()), v.Paint.Paint(toneOf(c.State), string(c.State)))
	if c.Summary != "0/0" {
		fmt.Fprintf(&b, ", %s add-ons ready", c.Summary)
	}
	b.WriteString("\n")
	nodes := []node{v.setsNode(c)}
	for _, stage := range c.Stages {
		nodes = append(nodes, node{text: v.mark(stage.State) + stage.Name + ": " + v.aged(stage.Message)})
	}
	for _, addon := range c.Addons {
		nodes = append(nodes, v.addonNode(addon))
	}
	writeNodes(&b, "", nodes)
	for _, warning := range c.Warnings {
		fmt.Fprintf(&b, "\n%s %s\n", v.Paint.Paint(style.Yellow, "Warning:"), style.Printable(warning))
	}
	for _, leftover := range c.Leftovers {
		if c.Blocker == nil || c.Blocker.Command != leftover.Command {
			fmt.Fprintf(&b, "\n%s %s; remove it:\n         %s\n", v.Paint.Paint(style.Yellow, "Warning:"), leftoverWarning(leftover.Object), v.Paint.Paint(style.Cyan, leftover.Command))
		}
	}
	if blocker := c.Blocker; blocker != nil {
		fmt.Fprintf(&b, "\n%s %s\n", v.Paint.Paint(style.Bold, "Blocker:"), v.aged(blocker.String()))
		if len(blocker.Holds) > 0 {
			fmt.Fprintf(&b, "%s   %s\n", v.Paint.Paint(style.Bold, "Holds:"), style.Printable(strings.Join(blocker.Holds, ", ")))
		}
		fmt.Fprintf(&b, "%s    %s\n", v.Paint.Paint(style.Bold, "Next:"), style.Printable(blocker.Next))
		if blocker.Command != "" {
			fmt.Fprintf(&b, "         %s\n", v.Paint.Paint(style.Cyan, blocker.Command))
		}
	}
	return b.String()
}

// setsNode lists the sets that match, and why the others do not. On a cluster that has some, those are a side matter.
func (v View) setsNode(c Cluster) node {
	const mostMisses = 8
	n, tone := node{text: v.mark(v1alpha1.StateReady) + "AddonSets: " + style.Printable(strings.Join(c.Sets, ", "))}, style.Faint
	if len(c.Sets) == 0 {
		n, tone = node{text: v.mark(v1alpha1.StateSkipped) + "AddonSets: none matches"}, style.Plain
	}
	for i, miss := range c.Misses {
		if i == mostMisses && len(c.Sets) > 0 && !v.Wide {
			n.children = append(n.children, node{text: v.Paint.Paint(tone, fmt.Sprintf("and %d more; -o wide shows all", len(c.Misses)-i))})
			break
		}
		n.children = append(n.children, node{text: v.Paint.Paint(tone, miss.Set+" does not match: "+miss.Reason)})
	}
	return n
}

// String is the add-on, if any, and the cause.
func (b Blocker) String() string {
	if b.Addon == "" {
		return b.Message
	}
	return b.Addon + ": " + b.Message
}

func (v View) addonNode(addon Addon) node {
	name := strings.TrimSpace(addon.Name+" "+addon.Version) + prefixed(" → ", addon.QueuedVersion)
	n := node{text: v.mark(addon.State) + v.Paint.Paint(style.Bold, name) + ": " + v.Paint.Paint(toneOf(addon.State), string(addon.State))}
	if addon.Since != nil {
		n.text += " for " + v.age(*addon.Since)
	}
	switch addon.Reason {
	case v1alpha1.ReasonNoKubeconfig, v1alpha1.ReasonUnreachable, v1alpha1.ReasonAgentSilent, v1alpha1.ReasonWaitingForAgent:
		n.text += " (" + addon.Reason + ")" // a stage has said the rest
	default:
		n.text += prefixed(": ", v.aged(addon.Message))
	}
	for _, step := range addon.Steps {
		text := "step " + step.Name + prefixed(": ", strings.Replace(step.Object, "/", " ", 1))
		if step.Object == "" {
			text += ": not written yet"
		}
		if step.State == v1alpha1.StateReady && addon.State == v1alpha1.StateUnknown {
			step.State = v1alpha1.StateUnknown
		}
		n.children = append(n.children, node{text: v.mark(step.State) + style.Printable(text)})
	}
	if len(addon.Drifted) > 0 {
		n.children = append(n.children, node{text: v.Paint.Paint(style.Yellow, "! drifted: "+words.Some(addon.Drifted))})
	}
	for _, warning := range addon.Warnings {
		n.children = append(n.children, node{text: v.Paint.Paint(style.Yellow, "! "+warning)})
	}
	return n
}
