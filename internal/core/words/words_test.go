package words

import (
	"strings"
	"testing"
)

func TestWords(t *testing.T) {
	for _, c := range [][2]string{
		{Some([]string{"a", "b", "c"}), "a, b, c"},
		{Some([]string{"a", "b", "c", "d", "e"}), "a, b, c, 2 more"},
		{Count(1, "cluster"), "1 cluster"},
		{Count(0, "cluster"), "0 clusters"},
		{Line(" a\n\tb \r\n"), "a b"},
		{Line("x" + strings.Repeat("é", 600)), "x" + strings.Repeat("é", 499) + "…"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}
