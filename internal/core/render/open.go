package render

import (
	"slices"

	"github.com/fitout-dev/fitout/internal/core/inventory"
	"github.com/fitout-dev/fitout/internal/core/revision"
	"github.com/fitout-dev/fitout/internal/core/seq"
	"github.com/fitout-dev/fitout/internal/core/words"
)

// Helm tells apart the Helms that render a chart differently.
type Helm int

// The newest is the default.
const (
	// Helm42 drops a chart's null defaults.
	Helm42 Helm = iota
	// Helm41 has Helm 4's template functions, and keeps those nulls.
	Helm41
	Helm3
)

// Open is what a chart's render could not settle.
type Open struct {
	// APIs were asked for and are not known to be served. APIList says that the chart may have searched the list for more.
	APIs    []string
	APIList bool
	// Assumed are the APIs that were taken as served, because the chart fails without them.
	Assumed []string
	// Lookups found nothing, because the cluster was not asked. One without a name is a list.
	Lookups []inventory.Ref
	// LeftOut has the error of each template that failed after asking about the cluster.
	LeftOut []string
	// Patch says that the output seems to hold the Kubernetes version, of which only the minor is known.
	Patch bool
	// StandIns says that a Steady request has replaced values that the chart generates.
	StandIns bool
	// Schemas are the URLs that the chart's schema refers to.
	Schemas []string
	// Unknown is the failure of a step that may only lack what the command line stands in for.
	Unknown string
	// Unmatched names the add-on's patches that match nothing here, and may on the cluster. Its first release has them.
	Unmatched []string

	// live says that the cluster itself listed its APIs.
	live bool
	// awaited are the APIs that the chart was shown although the cluster lacks them.
	awaited []string
}

func (o Open) wantsAPIs() bool { return len(o.APIs)+len(o.Assumed) > 0 || o.APIList }

// Asked reports whether another cluster might have got other objects.
func (o Open) Asked() bool { return o.wantsAPIs() || len(o.Lookups)+len(o.LeftOut) > 0 }

// Particular reports whether the render may hold for its own cluster alone.
func (o Open) Particular() bool { return o.Asked() || o.live }

// Lasting are the warnings that hold although the cluster has been asked. They have no Secret content.
func (r Release) Lasting(rev *revision.Revision) (warnings []string) {
	for _, failure := range r.Open.LeftOut {
		warnings = append(warnings, r.warning("a template that asks about the cluster is left to Fleet's agent, and its objects could not be previewed: "+Redact(rev, failure)))
	}
	if len(r.Open.Schemas) > 0 {
		warnings = append(warnings, r.warning("Fleet's agent cannot install the chart without a route to "+words.Some(r.Open.Schemas)+
			", which its schema refers to; if the cluster has none, set helm.skipSchemaValidation"))
	}
	return warnings
}

// Warnings say what could not be previewed. They have no Secret content.
func (r Release) Warnings(rev *revision.Revision) []string {
	warnings := r.Lasting(rev)
	add := func(text string) { warnings = append(warnings, r.warning(Redact(rev, text))) }
	if r.Open.Unknown != "" {
		warnings = append(warnings, words.Line("step "+r.Step+" could not be previewed, as it fails with stand-ins: "+r.Open.Unknown))
	}
	for _, patch := range r.Open.Unmatched {
		warnings = append(warnings, words.Line(Redact(rev, patch+" matches no object that could be previewed; if it matches none on the cluster either, the add-on fails")))
	}
	if len(r.Open.Assumed) > 0 {
		add("the chart fails without " + words.Some(r.Open.Assumed) + ", so it is previewed as if the cluster served that; " +
			"name the add-on that brings it in dependsOn, or list it in helm.apiVersions")
	}
	if rev.Builtin != "" {
		return warnings // its questions are the catalog's concern, and every cluster would repeat them
	}
	if len(r.Open.APIs) > 0 && !r.Open.live {
		add("it is previewed without " + words.Some(r.Open.APIs) + ", which the chart asks for; if the cluster serves that, list it in helm.apiVersions")
	}
	if len(r.Open.Lookups) > 0 {
		add("what the chart makes of its lookup of " + words.Some(slices.Compact(seq.Map(r.Open.Lookups, describeLookup))) + " could not be previewed")
	}
	if r.Open.Patch {
		add("the cluster's patch version is not known, so the chart is previewed with .0")
	}
	return warnings
}

// WarningPrefix opens each warning about a chart.
const WarningPrefix = "chart step "

func (r Release) warning(text string) string { return words.Line(WarningPrefix + r.Step + ": " + text) }

func describeLookup(ref inventory.Ref) string {
	if ref.Name == "" {
		return "every " + ref.Kind
	}
	return ref.Describe()
}
