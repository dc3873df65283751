package web

import (
	"net/http"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/cluster"
	"github.com/fitout-dev/fitout/internal/core/seq"
	"github.com/fitout-dev/fitout/internal/core/status"
	"github.com/fitout-dev/fitout/internal/kube/follow"
)

// mostEvents is for each add-on.
const mostEvents = 8

// details are what is looked up about a cluster only when its page is open.
type details struct {
	Facts []cluster.Fact
	// definitions lacks the add-ons whose Addon the user may not read.
	definitions map[string]*v1alpha1.AddonSpec
	events      []follow.Event
	// NoEvents says that the user may not read them.
	NoEvents bool
}

type clusterBody struct {
	*status.Cluster
	details
	Cards  []card
	Events []follow.Event
	Order  graph
}

// card is one add-on of the cluster.
type card struct {
	status.Addon
	Definition *v1alpha1.AddonSpec
	Events     []follow.Event
}

func (s *Server) clusterPage(r *http.Request, now *state) page {
	key := r.PathValue("namespace") + "/" + r.PathValue("name")
	c := now.cluster(key)
	if c == nil {
		return notFound("Cluster", key)
	}
	b := clusterBody{Cluster: c, details: now.details(c)}
	eventsOf := func(addon string) []follow.Event {
		events := seq.Filter(b.events, func(e follow.Event) bool { return e.Addon == addon })
		return events[:min(len(events), mostEvents)]
	}
	b.Cards = seq.Map(c.Addons, func(a status.Addon) card { return card{a, b.definitions[a.Name], eventsOf(a.Name)} })
	b.Cards = firstThose(b.Cards, func(a card) bool { return status.IsProblem(a.State) })
	b.Cards = firstThose(b.Cards, func(a card) bool { return c.Blocker != nil && a.Name == c.Blocker.Addon })
	b.Events, b.Order = eventsOf(""), layOut(c.Dependencies(b.definitions))
	return page{template: "cluster", Title: key, Section: "Fleet", Body: b}
}
