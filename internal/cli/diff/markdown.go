package diff

import (
	"fmt"
	"strings"

	"github.com/fitout-dev/fitout/internal/core/seq"
	"github.com/fitout-dev/fitout/internal/core/style"
	"github.com/fitout-dev/fitout/internal/core/words"
)

// MarkdownLimit is in bytes. It leaves a little of a GitHub comment's 65,536 characters to whoever posts it.
const MarkdownLimit = 64000

const (
	longestLine = 500
	// leastDetail is the least room that is worth opening a group's details for.
	leastDetail = 2500
	footerRoom  = 300
)

// Markdown is the report as a pull-request comment. All text from the input is in code spans and fenced blocks.
func (r *Report) Markdown(full bool) string {
	var b strings.Builder
	fmt.Fprintf(&b, "### fitout diff\n\n%s\n", r.Summary())
	b.WriteString(problemBlock("Errors", r.Errors, MarkdownLimit/5))
	b.WriteString(r.table(MarkdownLimit / 4))
	b.WriteString(r.setBlock(limitsOf(full), MarkdownLimit/10))
	b.WriteString(problemBlock("Warnings", r.Warnings, MarkdownLimit/10))
	for i, group := range r.Groups {
		room := MarkdownLimit - footerRoom - b.Len()
		if room < leastDetail {
			fmt.Fprintf(&b, "\nThe details of %s do not fit here. Run `fitout diff` to see them.\n", words.Count(len(r.Groups)-i, "more change"))
			break
		}
		// One large change must leave room for those after it.
		room = max(room/min(len(r.Groups)-i, 4), leastDetail)
		open := "<details>"
		if group.Change == Remove || len(r.Groups) <= 3 {
			open = "<details open>"
		}
		head := fmt.Sprintf("\n%s<summary>%d. %s <code>%s</code> on %s</summary>\n\n", open, i+1, group.verb(), entities(group.Addon), words.Count(len(group.Clusters), "cluster"))
		const tail = "\n</details>\n"
		b.WriteString(head + fenced("diff", group.lines(limitsOf(full)), room-len(head)-len(tail)) + tail)
	}
	return b.String()
}

func (r *Report) table(room int) string {
	if len(r.Groups) == 0 {
		return ""
	}
	var b strings.Builder
	b.WriteString("\n| | Change | Add-on | Version | Clusters | Note |\n|--:|---|---|---|---|---|\n")
	for i, g := range r.Groups {
		verb, clusters := g.verb(), fmt.Sprintf("the same on %d clusters", len(g.Clusters))
		if g.Change == Remove {
			verb = "**" + verb + "**"
		}
		if len(g.Clusters) == 1 {
			clusters = span(g.Clusters[0])
		}
		row := fmt.Sprintf("| %d | %s | %s | %s | %s | %s |\n", i+1, verb, span(g.Addon), span(g.versions()), clusters, strings.Join(g.flags(), "; "))
		if b.Len()+len(row) > room {
			fmt.Fprintf(&b, "| | %d more | | | | |\n", len(r.Groups)-i)
			break
		}
		b.WriteString(row)
	}
	return b.String()
}

func (r *Report) setBlock(limit limits, room int) string {
	if len(r.Sets) == 0 {
		return ""
	}
	var lines []Line
	for _, set := range r.Sets {
		lines = append(append(lines, Line{Mark: "!", Text: set.title()}), set.lines(limit)...)
	}
	return "\n**Rollouts**\n\n" + fenced("diff", lines, room)
}

func problemBlock(title string, problems []Problem, room int) string {
	if len(problems) == 0 {
		return ""
	}
	lines := seq.Map(problems, func(problem Problem) Line { return Line{Mark: "*", Text: problem.String()} })
	return "\n**" + title + "**\n\n" + fenced("text", lines, room)
}

// fenced fits lines into a code block of at most room bytes. No line can close it: each opens with a mark or is
// indented, and the fence is longer than any run of backticks inside.
func fenced(language string, lines []Line, room int) string {
	var body strings.Builder
	fence := "```"
	for i, l := range lines {
		text := strings.TrimRight(l.Mark+" "+shorten(style.Printable(l.Text), longestLine), " ")
		longer := fence
		for strings.Contains(text, longer) {
			longer += "`"
		}
		if body.Len()+len(text)+2*len(longer) > room-100 {
			fmt.Fprintf(&body, "  … and %s\n", words.Count(len(lines)-i, "more line"))
			break
		}
		fence = longer
		body.WriteString(text + "\n")
	}
	return fence + language + "\n" + body.String() + fence + "\n"
}

// span is a code span that is safe in a table. What could end either is replaced by a look-alike.
func span(text string) string {
	if text = strings.TrimSpace(style.Printable(shorten(text, 150))); text == "" {
		return ""
	}
	return "`" + strings.NewReplacer("`", "'", "|", "¦", "<", "‹").Replace(text) + "`"
}

// entities escapes text for HTML.
func entities(text string) string {
	var b strings.Builder
	for _, r := range shorten(text, 64) {
		if 'a' <= r && r <= 'z' || '0' <= r && r <= '9' || r == '-' {
			b.WriteRune(r)
		} else {
			fmt.Fprintf(&b, "&#%d;", r)
		}
	}
	return b.String()
}

func shorten(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + words.Ellipsis
}
