package web

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/expirable"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/cli/diff"
	"github.com/fitout-dev/fitout/internal/cli/preview"
	"github.com/fitout-dev/fitout/internal/content/engine"
	"github.com/fitout-dev/fitout/internal/core/cluster"
	"github.com/fitout-dev/fitout/internal/core/digest"
	"github.com/fitout-dev/fitout/internal/core/memo"
	"github.com/fitout-dev/fitout/internal/core/render"
	"github.com/fitout-dev/fitout/internal/core/revision"
	"github.com/fitout-dev/fitout/internal/core/status"
	"github.com/fitout-dev/fitout/internal/core/words"
	"github.com/fitout-dev/fitout/internal/kube/capi"
	"github.com/fitout-dev/fitout/internal/kube/follow"
	"github.com/fitout-dev/fitout/internal/kube/steer"
)

// renderWait is how long a page waits for a diff before it says that one is coming.
const renderWait = 100 * time.Millisecond

// LiveOptions lead to a management cluster.
type LiveOptions struct {
	// Name is shown on each page.
	Name string
	// Client acts as the user. Start begins to watch as the same, and must call changed.
	Client client.Client
	Start  func(changed func()) (*follow.Follower, error)
	// Engine and Sources render a rollout's diff.
	Engine  engine.Engine
	Sources render.Sources
}

// live is a management cluster.
type live struct {
	LiveOptions
	life     context.Context
	follower *follow.Follower
	changes  *changes

	facts *memo.Cache[[]cluster.Fact]
	diffs *memo.Cache[*diff.Report]
	// answers are those of recent actions. A URL names one, so that no link can put words on a page.
	answers *expirable.LRU[string, []string]

	mu sync.Mutex
	// last holds until outdated is closed.
	last     *state
	outdated <-chan struct{}
	view     follow.View
	records  map[string]*v1alpha1.ClusterAddons
}

// Live returns the Server of a management cluster.
func Live(ctx context.Context, options LiveOptions) (_ *Server, err error) {
	l := &live{
		LiveOptions: options, life: ctx, changes: newChanges(),
		facts: memo.New[[]cluster.Fact](64), diffs: memo.New[*diff.Report](64), answers: expirable.NewLRU[string, []string](64, nil, time.Minute),
	}
	l.facts.Life = time.Minute // providers' objects are not watched
	if l.follower, err = options.Start(l.changes.announce); err != nil {
		return nil, err
	}
	return &Server{name: options.Name, read: l.read, changes: l.changes, live: l}, nil
}

// read works the report out once for all requests between two changes, and not at all while nobody looks.
func (l *live) read() *state {
	l.mu.Lock()
	defer l.mu.Unlock()
	select {
	case <-l.outdated:
	default:
		if l.last != nil {
			return l.last
		}
	}
	l.outdated = l.changes.next()
	l.view, l.records = l.follower.Read(), map[string]*v1alpha1.ClusterAddons{}
	for i := range l.view.Records {
		l.records[keyOf(&l.view.Records[i])] = &l.view.Records[i]
	}
	l.last = l.stateOf(l.view, l.records)
	return l.last
}

func (l *live) stateOf(view follow.View, records map[string]*v1alpha1.ClusterAddons) *state {
	if !view.Loaded || view.Trouble != nil && view.Trouble.Reason == follow.ReasonNotInstalled {
		return &state{Loading: true, Obstacle: view.Trouble}
	}
	s := &state{Report: status.Of(view.Snapshot), Stale: view.Trouble, StaleSince: view.Since}
	for i := range view.Sets {
		s.Sets = append(s.Sets, &view.Sets[i])
	}
	slices.SortFunc(s.Sets, func(a, b *v1alpha1.AddonSet) int { return strings.Compare(keyOf(a), keyOf(b)) })
	if view.ManagerIsAbsent() {
		s.Notes = append(s.Notes, preview.Mistake{Message: "No manager runs, so nothing is delivered, and what sets and rollouts say is as it was left. Check fitout's pods."})
	}
	if len(view.Limited) > 0 {
		s.Notes = append(s.Notes, preview.Mistake{Warning: true, Message: "Only the clusters in " + words.Some(view.Limited) + " are shown. To choose namespaces, give --namespace a,b."})
	}
	if len(view.RefusedSets) > 0 && view.Trouble == nil {
		s.Notes = append(s.Notes, preview.Mistake{Warning: true, Message: "You may not list the AddonSets in " + words.Some(view.RefusedSets) + ", so their rollouts do not show, nor that a status is older than they are."})
	}
	s.rollouts = func(set *v1alpha1.AddonSet) steer.Report { return steer.ReportOf(set, records) }
	s.details = func(c *status.Cluster) details { return l.details(view, c, records[c.Key()]) }
	return s
}

func clusterIn(view follow.View, key string) *clusterv1.Cluster {
	if i := slices.IndexFunc(view.Clusters, func(c *clusterv1.Cluster) bool { return keyOf(c) == key }); i >= 0 {
		return view.Clusters[i]
	}
	return nil
}

func (l *live) details(view follow.View, c *status.Cluster, record *v1alpha1.ClusterAddons) details {
	object, d := clusterIn(view, c.Key()), details{definitions: map[string]*v1alpha1.AddonSpec{}}
	version := c.Key() + " " + object.ResourceVersion
	if record != nil {
		version += " " + record.ResourceVersion // the manager writes that when a fact changes an add-on
	}
	if view.Trouble == nil {
		d.Facts, _, _ = soon(l, l.facts, version, time.Second, func(ctx context.Context) ([]cluster.Fact, error) {
			return cluster.Describe(object, capi.NewReader(ctx, l.Client)).ListFacts(), nil
		})
	}
	events, readable := l.follower.Events(client.ObjectKeyFromObject(object))
	d.events, d.NoEvents = events, !readable
	for _, addon := range c.Addons {
		d.definitions[addon.Name] = view.Definition(addon.Set, addon.Name)
	}
	return d
}

// change compares an add-on's last good revision with its present one. It returns nil if they are the same.
func (l *live) change(set *v1alpha1.AddonSet, addon steer.Addon) *change {
	l.mu.Lock()
	view, example := l.view, addon.Example()
	record := l.records[example]
	l.mu.Unlock()
	object := clusterIn(view, example)
	if object == nil || record == nil || record.Spec.Addon(addon.Name) == nil {
		return nil
	}
	of := preview.Rollout{Set: set, Cluster: object, Assignment: record.Spec.Addon(addon.Name), NamespaceLabels: view.NamespaceLabels}
	key := digest.Of(32, keyOf(set), addon.Name, addon.LastGoodRevision, addon.Revision, example, revision.TargetID(of.Assignment.Target), fmt.Sprint(object.Generation, object.Labels))
	report, done, err := soon(l, l.diffs, key, renderWait, func(ctx context.Context) (*diff.Report, error) {
		from, to, err := of.Worlds(ctx, l.Client)
		if err != nil {
			return nil, err
		}
		report, err := diff.Compare(ctx, l.Engine, l.Sources, diff.Input{From: from, To: to, SameProviders: true, Addon: addon.Name})
		if err == nil && len(report.Errors) > 0 {
			err = errors.New(report.Errors[0].String()) // it is then tried again: a repository may come back
		}
		return report, err
	})
	c := &change{Cluster: example, Err: err}
	if done && err == nil {
		c.Report, c.Entries = report, report.Contents()
	}
	return c
}

// soon returns the result of slow work if that comes in time. Otherwise the work goes on, and the pages are told when it ends.
func soon[T any](l *live, results *memo.Cache[T], key string, patience time.Duration, work func(context.Context) (T, error)) (_ T, done bool, _ error) {
	var value, none T
	var err error
	finished := make(chan struct{})
	go func() {
		defer close(finished)
		value, err = results.Get(key, func() (T, error) {
			ctx, cancel := context.WithTimeout(l.life, 2*time.Minute)
			defer cancel()
			return work(ctx)
		})
	}()
	select {
	case <-finished:
		return value, true, err
	case <-time.After(patience):
		go func() { <-finished; l.changes.announce() }()
		return none, false, nil
	}
}
