// Package digest makes the short hashes that go into names and labels. Stored objects hold them, so they never change.
package digest

import (
	"crypto/sha256"
	"encoding/hex"
	"strconv"
	"strings"
)

// Of returns the first length hex digits of a hash of the parts. Moving text between parts changes it.
func Of(length int, parts ...string) string {
	hash := sha256.New()
	var buffer [1024]byte // a part can be a megabyte, and is not copied whole
	for _, part := range parts {
		hash.Write(append(strconv.AppendInt(buffer[:0], int64(len(part)), 10), ':'))
		for part != "" {
			copied := copy(buffer[:], part)
			hash.Write(buffer[:copied])
			part = part[copied:]
		}
	}
	return hex.EncodeToString(hash.Sum(buffer[:0])[:(length+1)/2])[:length]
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
