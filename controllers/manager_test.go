package controllers

import (
	"strings"
	"testing"

	"github.com/fitout-dev/fitout/internal/core/digest"
)

func TestWatchedNamespaces(t *testing.T) {
	for name, c := range map[string]struct {
		options        Options
		watched, lease string
	}{
		"all":            {Options{}, "abc", "fitout"},
		"an empty value": {Options{Namespaces: []string{""}}, "abc", "fitout"},
		"a filter":       {Options{WatchFilter: "blue"}, "abc", "fitout-" + digest.Of(10, "", "blue")},
		"one":            {Options{Namespace: "a"}, "a", "fitout-" + digest.Of(10, "a", "")},
		"a list of one":  {Options{Namespaces: []string{"a"}}, "a", "fitout-" + digest.Of(10, "a", "")},
		"both fields":    {Options{Namespace: "a", Namespaces: []string{"b"}}, "ab", "fitout-" + digest.Of(10, "a,b", "")},
		"in any order":   {Options{Namespaces: []string{"b", "", "a", "b"}}, "ab", "fitout-" + digest.Of(10, "a,b", "")},
	} {
		for _, namespace := range []string{"a", "b", "c"} {
			if got := c.options.watches(namespace); got != strings.Contains(c.watched, namespace) {
				t.Errorf("%s: watches(%s) = %t", name, namespace, got)
			}
		}
		if got, err := c.options.lease(), c.options.Validate(); got != c.lease || err != nil {
			t.Errorf("%s: the Lease is %s, %v; want %s", name, got, err, c.lease)
		}
	}
	if err := (Options{Namespaces: []string{"a", " b"}}).Validate(); err == nil || !strings.Contains(err.Error(), `" b"`) {
		t.Errorf("a name with a space gave %v", err)
	}
}
