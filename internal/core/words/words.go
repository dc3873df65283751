// Package words keeps messages short.
package words

import (
	"fmt"
	"strings"
)

// Ellipsis ends text that Line has cut.
const Ellipsis = "…"

// Some names at most three items, and counts the rest.
func Some(items []string) string {
	if len(items) <= 3 {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s, %d more", strings.Join(items[:3], ", "), len(items)-3)
}

// Count is such as "1 cluster" or "2 clusters".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Line folds text into one line that fits a status field.
func Line(text string) string {
	const limit = 1000 // an event takes 1,024 bytes
	text = strings.Join(strings.Fields(text), " ")
	if len(text) > limit {
		text = strings.ToValidUTF8(text[:limit], "") + Ellipsis
	}
	return text
}
