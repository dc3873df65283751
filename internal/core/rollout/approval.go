package rollout

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/seq"
)

// Uninstall stands where a revision would, for the removal of an add-on.
const Uninstall = uninstallChange

// Grant is one item of ApprovedAnnotation or SkipWindowsAnnotation: ADDON[/WAVE]=REVISION[@TIME].
type Grant struct {
	Addon string
	// Wave is empty for every wave, which only skips windows.
	Wave     string
	Revision string
	// Until limits it to what was asked for by then. It also extends a skip to the changes that bring no new revision.
	Until time.Time
}

// String escapes the wave, whose name may be any text.
func (g Grant) String() string {
	text := g.Addon
	if g.Wave != "" {
		text += "/" + url.QueryEscape(g.Wave)
	}
	if text += "=" + g.Revision; !g.Until.IsZero() {
		text += "@" + g.Until.UTC().Format(time.RFC3339)
	}
	return text
}

func parseGrant(item string) (g Grant, ok bool) {
	subject, object, _ := strings.Cut(item, "=")
	addon, wave, hasWave := strings.Cut(subject, "/")
	revision, until, hasTime := strings.Cut(object, "@")
	wave, err := url.QueryUnescape(wave)
	g = Grant{Addon: addon, Wave: wave, Revision: revision}
	if err == nil && hasTime {
		g.Until, err = time.Parse(time.RFC3339, until)
	}
	return g, err == nil && addon != "" && revision != "" && hasWave == (wave != "")
}

// Grants reads an annotation's value. A malformed item grants nothing.
func Grants(value string) (grants []Grant) {
	for _, item := range items(value) {
		if g, ok := parseGrant(item); ok {
			grants = append(grants, g)
		}
	}
	return grants
}

// WithGrant adds to an annotation's value, in place of what was granted earlier there, so that the list does not grow.
// An uninstall leaves the revision's grant, which other clusters of the wave may still need.
func WithGrant(value string, g Grant) string {
	if slices.Contains(items(value), g.String()) {
		return value
	}
	others := slices.DeleteFunc(items(value), func(item string) bool {
		old, ok := parseGrant(item)
		return ok && old.Addon == g.Addon && (old.Wave == g.Wave || g.Wave == "") && (g.Revision != Uninstall || old.Revision == Uninstall)
	})
	return strings.Join(append(others, g.String()), ",")
}

// GrantMistakes reports the items of a set's annotations that can never apply.
func GrantMistakes(set *v1alpha1.AddonSet, report func(annotation string, err error)) {
	waves := append(seq.Map(PolicyOf(set.Spec.Rollout, nil).Waves, func(w v1alpha1.Wave) string { return w.Name }), LastWave)
	for _, annotation := range []string{v1alpha1.ApprovedAnnotation, v1alpha1.SkipWindowsAnnotation} {
		for _, item := range items(set.Annotations[annotation]) {
			switch g, ok := parseGrant(item); {
			case !ok || g.Wave == "" && annotation == v1alpha1.ApprovedAnnotation:
				report(annotation, fmt.Errorf("%q has no effect; write it as ADDON/WAVE=REVISION", item))
			case g.Wave != "" && !slices.Contains(waves, g.Wave):
				report(annotation, fmt.Errorf("%q has no effect, as the set has no wave %s", item, g.Wave))
			}
		}
	}
}
