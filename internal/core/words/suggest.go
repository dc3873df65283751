package words

import (
	"fmt"
	"strings"

	"github.com/hbollon/go-edlib"
)

// Nearest returns the known word that is closest to word, if one is close enough to be a slip of the hand.
// Case counts for nothing, and a tie goes to the word that sorts first. A word that is known has no suggestion.
func Nearest(word string, known []string) (string, bool) {
	typed := []rune(strings.ToLower(word))
	best, bestDistance := "", 0
	for _, candidate := range known {
		if candidate == word {
			return "", false
		}
		meant := []rune(strings.ToLower(candidate))
		allowed := min(max(len(typed), len(meant))/3, 3)
		if len(typed)-len(meant) > allowed || len(meant)-len(typed) > allowed {
			continue
		}
		d := edlib.OSADamerauLevenshteinDistance(string(typed), string(meant))
		if d <= allowed && (best == "" || d < bestDistance || d == bestDistance && candidate < best) {
			best, bestDistance = candidate, d
		}
	}
	return best, best != ""
}

// Hint returns `; did you mean "x"?` to end a message with, or nothing if no known word is near.
func Hint(word string, known []string) string {
	if nearest, ok := Nearest(word, known); ok {
		return fmt.Sprintf("; did you mean %q?", nearest)
	}
	return ""
}

// Slip reports whether word is meant but for case and one wrong, missing, extra or swapped letter.
// It is stricter than Nearest, for deciding that a word is wrong rather than what to offer.
func Slip(word, meant string) bool {
	if word == meant || len(word) > len(meant)+4 {
		return false
	}
	return edlib.OSADamerauLevenshteinDistance(strings.ToLower(word), strings.ToLower(meant)) <= 1
}
