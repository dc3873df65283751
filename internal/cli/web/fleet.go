package web

import (
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/seq"
	"github.com/fitout-dev/fitout/internal/core/status"
	"github.com/fitout-dev/fitout/internal/kube/steer"
)

// pageSize keeps a page quick to draw and to update, however large the fleet.
const pageSize = 100

type fleetBody struct {
	Filter status.Filter
	// Mistake is in the filter, which then lets nothing through.
	Mistake string
	// Counts are of the clusters that pass all of the filter but its state, and Found are those that pass it whole.
	Counts []tile
	Found  status.Report
	Causes []causeLine
	// Rollouts are those that are not over.
	Rollouts []openRollout
	Choices  []choice
	// Others are the parts of the filter that only a link sets.
	Others []setting
	Addons []string
	// Rows are the clusters from number First to Last. Previous and Next are empty at the ends.
	Rows           []status.Cluster
	First, Last    int
	Previous, Next string
}

type tile struct {
	status.Count
	Chosen bool
	URL    string
}

type causeLine struct {
	status.Cause
	URL string
}

type openRollout struct {
	Set string
	v1alpha1.EntryStatus
}

// choice is a drop-down list of the filter.
type choice struct {
	Name, Label, Chosen string
	Options             []string
}

// setting is a part of the filter, with the URL that lacks it.
type setting struct{ Name, Value, Without string }

// fleetURL is the fleet page with a filter, given as names and values in turn.
func fleetURL(pairs ...string) string { return with(nil, pairs...) }

// with changes a filter. A value that is empty removes its name.
func with(query url.Values, pairs ...string) string {
	changed := url.Values{}
	maps.Copy(changed, query)
	changed.Del("token")
	changed.Del("page")
	for pair := range slices.Chunk(pairs, 2) {
		changed.Set(pair[0], pair[1])
	}
	maps.DeleteFunc(changed, func(_ string, values []string) bool { return values[0] == "" })
	return strings.TrimSuffix("/?"+changed.Encode(), "?")
}

func filterOf(query url.Values) status.Filter {
	get := func(name string) string { return strings.TrimSpace(query.Get(name)) }
	return status.Filter{
		Search: get("q"), State: v1alpha1.State(get("state")), Class: get("class"), Namespace: get("namespace"), Label: get("label"), Addon: get("addon"), Version: get("version"),
		Set: get("set"), Cause: get("cause"), Kubernetes: get("kubernetes"), Upgrade: v1alpha1.State(get("upgrade")),
	}
}

func (s *Server) fleetPage(r *http.Request, now *state) page {
	if len(now.Clusters) == 0 {
		return page{template: "empty", Title: "No clusters", Section: "Fleet"}
	}
	query := r.URL.Query()
	b := fleetBody{Filter: filterOf(query)}
	p := page{template: "fleet", Title: "Fleet", Section: "Fleet", Body: &b}
	var err error
	if b.Found, err = now.Where(b.Filter); err != nil {
		b.Mistake, p.code = err.Error(), http.StatusBadRequest
	}
	b.count(now.Report, query)
	b.Causes = seq.Map(b.Found.Causes(), func(c status.Cause) causeLine { return causeLine{c, with(query, "cause", c.ID())} })
	b.Choices, b.Rollouts, b.Addons = choicesOf(now.Report, b.Filter), openRollouts(now.Sets), b.Found.AddonNames()
	for _, name := range []string{"set", "cause", "kubernetes", "upgrade"} {
		if value := query.Get(name); value != "" {
			b.Others = append(b.Others, setting{name, value, with(query, name, "")})
		}
	}
	b.turnTo(query)
	return p
}

func (b *fleetBody) count(all status.Report, query url.Values) {
	counted, anyState := b.Found, b.Filter
	if b.Filter.State != "" && b.Filter.Addon == "" {
		anyState.State = ""
		counted, _ = all.Where(anyState) // Found has shown any mistake
	}
	for _, count := range counted.Counts() {
		t := tile{Count: count, Chosen: b.Filter.State == count.State && b.Filter.Addon == "", URL: with(query, "state", string(count.State))}
		if t.Chosen {
			t.URL = with(query, "state", "")
		} else if b.Filter.Addon != "" {
			t.URL = "" // the filter's state is then the add-on's, and this is the clusters'
		}
		b.Counts = append(b.Counts, t)
	}
}

// turnTo takes a page past the end for the last: the list may have shrunk since its link was made.
func (b *fleetBody) turnTo(query url.Values) {
	found := b.Found.Clusters
	number, _ := strconv.Atoi(query.Get("page")) // anything else is the first
	number = max(min(number, (len(found)+pageSize-1)/pageSize), 1)
	b.First, b.Last = (number-1)*pageSize+1, min(number*pageSize, len(found))
	if b.Rows = found[b.First-1 : b.Last]; number > 1 {
		b.Previous = with(query, "page", strconv.Itoa(number-1))
	}
	if b.Last < len(found) {
		b.Next = with(query, "page", strconv.Itoa(number+1))
	}
}

func choicesOf(all status.Report, f status.Filter) []choice {
	states, classes, namespaces, versions := sets.New(string(f.State)), sets.New(f.Class), sets.New(f.Namespace), sets.New(f.Version)
	for i := range all.Clusters {
		c := &all.Clusters[i]
		classes.Insert(c.Class)
		if namespaces.Insert(c.Namespace); f.Addon == "" {
			states.Insert(string(c.State))
		}
		for _, addon := range c.Addons {
			if f.Addon == addon.Name {
				states.Insert(string(addon.State))
			}
			if f.Addon == addon.Name || f.Addon == "" {
				versions.Insert(addon.Version)
			}
		}
	}
	listed := func(values sets.Set[string]) []string { return sets.List(values.Delete("")) }
	return []choice{
		{"state", "State", string(f.State), listed(states)}, {"class", "Class", f.Class, listed(classes)}, {"namespace", "Namespace", f.Namespace, listed(namespaces)},
		{"addon", "Add-on", f.Addon, listed(sets.New(all.AddonNames()...).Insert(f.Addon))}, {"version", "Version", f.Version, listed(versions)},
	}
}

func openRollouts(all []*v1alpha1.AddonSet) (open []openRollout) {
	for _, set := range all {
		for _, entry := range set.Status.Addons {
			if steer.Unsettled(entry) {
				open = append(open, openRollout{keyOf(set), entry})
			}
		}
	}
	return open
}

func (s *Server) versionsPage(_ *http.Request, now *state) page {
	if len(now.Clusters) == 0 {
		return page{template: "empty", Title: "No clusters", Section: "Versions"}
	}
	return page{template: "versions", Title: "Versions", Section: "Versions"}
}
