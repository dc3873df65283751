package digest

import (
	"strings"
	"testing"
)

// Stored objects hold these, so they may never change.
func TestResultsNeverChange(t *testing.T) {
	for _, c := range [][2]string{
		{Of(16, "a", "bc"), "5310a58788781ab2"},
		{Of(16, "", strings.Repeat("x", 3000)), "59c2ab165de1abff"},
		{Fit("short", 20), "short"},
		{Fit("abcdefghij-klmnopqrstuvwxyz", 20), "abcdefghij-de1fbc80"},
		{Suffixed("name", "abc", 20), "name-abc"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %s, want %s", c[0], c[1])
		}
	}
	if Of(16, "a", "bc") == Of(16, "ab", "c") {
		t.Error("moving text between parts must change the hash")
	}
}
