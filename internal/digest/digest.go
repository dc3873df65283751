// Package digest makes the short hashes that go into names and labels. Stored objects hold them, so they never change.
package digest

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"
)

// Of returns the first length hex digits of a hash of the parts. Moving text between parts changes it.
func Of(length int, parts ...string) string {
	hash := sha256.New()
	for _, part := range parts {
		fmt.Fprintf(hash, "%d:%s", len(part), part)
	}
	return hex.EncodeToString(hash.Sum(nil))[:length]
}

// Suffixed joins a name and a suffix in at most limit characters, cutting the name.
func Suffixed(name, suffix string, limit int) string {
	if room := limit - len(suffix) - 1; len(name) > room {
		name = name[:room]
	}
	return strings.TrimRight(name, "-.") + "-" + suffix
}

// Fit returns the name, or a shorter one that stays distinct if it is over the limit.
func Fit(name string, limit int) string {
	if len(name) <= limit {
		return name
	}
	return Suffixed(name, Of(8, name), limit)
}
