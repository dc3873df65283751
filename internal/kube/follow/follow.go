// Package follow watches all that a status report is made from, with the rights of a person, who may have few.
package follow

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-logr/logr"
	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kruntime "k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/bundles"
	"github.com/fitout-dev/fitout/internal/core/deliver"
	"github.com/fitout-dev/fitout/internal/core/seq"
	"github.com/fitout-dev/fitout/internal/core/status"
)

// Options say what to follow.
type Options struct {
	// Namespaces are those of the Clusters. Left empty, they are all that the user is found to be able to read.
	Namespaces []string
	// Home is the kubeconfig's namespace: the only one that can be found for a user who may not list Namespaces.
	Home string
	// Changed is called when Read would give something else. It must not wait.
	Changed func()
}

// Follower keeps a View current, and connects again by itself.
type Follower struct {
	Options
	life   context.Context
	client client.WithWatch

	clusters   kind[*clusterv1.Cluster]
	records    kind[*v1alpha1.ClusterAddons]
	sets       kind[*v1alpha1.AddonSet]
	addons     kind[*v1alpha1.Addon]
	events     kind[Event]
	namespaces kind[metav1.ObjectMeta]
	leases     kind[coordinationv1.Lease]

	mu sync.Mutex
	// scope is the namespaces of the Clusters, or "" for all. It is nil until they are known, and unready says why.
	scope   []string
	unready error
	// lost is the failure of the last request that got no answer.
	lost error
	// loaded stays true once all has been read, and troubledSince is zero while all is current.
	loaded        bool
	troubledSince time.Time
}

// View is the management cluster as last seen. Nothing in it may be changed.
type View struct {
	status.Snapshot
	// Addons have no steps or values.
	Addons []*v1alpha1.Addon
	// Limited lists the namespaces of the Clusters, unless those are all.
	Limited []string
	// RefusedSets are the namespaces whose AddonSets the user may not list.
	RefusedSets []string
	// Loaded is false until there is something to show.
	Loaded bool
	// Trouble says why it is not loaded or not current, and since when.
	Trouble *status.Blocker
	Since   time.Time
}

// Event is one of a ClusterAddons.
type Event struct {
	Cluster types.NamespacedName
	// Addon is empty for an event of the whole cluster.
	Addon, Message string
	Warning        bool
	At             time.Time
}

// Start follows until the context ends. It does not wait for the API server.
func Start(ctx context.Context, config *rest.Config, scheme *kruntime.Scheme, options Options) (_ *Follower, err error) {
	f := &Follower{Options: options, life: logr.NewContext(ctx, logr.Discard())}
	config = rest.CopyConfig(config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return observed{next, f} })
	if f.client, err = client.NewWithWatch(config, client.Options{Scheme: scheme}); err != nil {
		return nil, err
	}
	f.defineKinds()
	go f.run(ctx)
	return f, nil
}

// observed notes requests that get no answer. The client takes a watch that times out for one that has ended well.
type observed struct {
	http.RoundTripper
	*Follower
}

func (o observed) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := o.RoundTripper.RoundTrip(request)
	if request.Context().Err() == nil {
		o.update(func() bool {
			news := (o.lost == nil) != (err == nil)
			o.lost = err
			return news
		})
	}
	return response, err
}

func (f *Follower) run(ctx context.Context) {
	_ = wait.PollUntilContextCancel(ctx, 2*retryEvery, true, func(ctx context.Context) (bool, error) { // it ends only with the context
		err := f.connect(ctx)
		f.update(func() bool {
			news := fmt.Sprint(f.unready) != fmt.Sprint(err) || err == nil
			f.unready = err
			return news
		})
		return err == nil, nil
	})
	// A manager that stops sends no event: its Lease just grows old.
	wasAbsent := false
	wait.UntilWithContext(ctx, func(context.Context) {
		f.update(func() bool {
			absent := status.Snapshot{Leases: f.leases.all(), Now: time.Now()}.ManagerIsAbsent()
			news := absent != wasAbsent
			wasAbsent = absent
			return news
		})
	}, time.Second)
}

// update makes a change under the lock, and passes it on if it is news.
func (f *Follower) update(change func() (news bool)) {
	f.mu.Lock()
	news := change()
	if news && f.fault() == nil {
		f.troubledSince = time.Time{}
	} else if news && f.troubledSince.IsZero() {
		f.troubledSince = time.Now()
	}
	f.mu.Unlock()
	if news {
		f.Changed()
	}
}

func (f *Follower) fault() error {
	return cmp.Or(f.unready, f.lost, f.clusters.fault(false), f.records.fault(false), f.sets.fault(true), f.namespaces.fault(true))
}

// Read returns what is known now. It also begins to follow the sets that new clusters bring into reach.
func (f *Follower) Read() View {
	f.mu.Lock()
	defer f.mu.Unlock()
	noClusters, _ := f.clusters.missing()
	noRecords, _ := f.records.missing()
	unread := slices.Concat(noClusters, noRecords)
	v := View{Addons: f.addons.all(), RefusedSets: f.sets.refused(), Since: f.troubledSince}
	v.Limited = seq.Filter(f.scope, func(namespace string) bool { return namespace != "" && !slices.Contains(unread, namespace) })
	clusters := seq.Filter(f.clusters.all(), func(c *clusterv1.Cluster) bool { return !slices.Contains(unread, c.Namespace) })
	v.Snapshot = status.Snapshot{Clusters: clusters, Now: cmp.Or(f.troubledSince, time.Now()), NamespaceLabels: map[string]map[string]string{}}
	for _, c := range v.Clusters {
		f.sets.follow(deliver.SetNamespaces(c)...)
		f.addons.follow(deliver.SetNamespaces(c)...)
	}
	v.Records, v.Sets = values(f.records.all()), values(f.sets.all())
	for _, namespace := range f.namespaces.all() {
		v.NamespaceLabels[namespace.Name] = namespace.Labels
	}
	if f.leases.fault(false) == nil { // or one that is no longer watched would pass for a manager that has stopped
		v.Leases = f.leases.all()
	}
	hidden, setsPending := f.sets.missing()
	noNamespaces, namespacesPending := f.namespaces.missing()
	_, addonsPending := f.addons.missing()
	_, leasesPending := f.leases.missing()
	v.Hidden, v.NoNamespaces = slices.Sorted(slices.Values(hidden)), len(noNamespaces) > 0
	f.loaded = f.loaded || f.scope != nil && len(unread) == 0 && !setsPending && !namespacesPending && !addonsPending && !leasesPending
	if v.Loaded = f.loaded; f.fault() != nil {
		v.Trouble = explain(f.fault())
	}
	return v
}

func values[T any](pointers []*T) []T { return seq.Map(pointers, func(p *T) T { return *p }) }

// Events returns a cluster's, the newest first. readable is false if the user may not list them.
func (f *Follower) Events(cluster types.NamespacedName) (events []Event, readable bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	events = seq.Filter(f.events.all(), func(e Event) bool { return e.Cluster == cluster })
	slices.SortFunc(events, func(a, b Event) int { return cmp.Or(b.At.Compare(a.At), strings.Compare(a.Message, b.Message)) })
	s := cmp.Or(f.events.streams[""], f.events.streams[cluster.Namespace])
	return events, s != nil && (s.items != nil || !apierrors.IsForbidden(s.err))
}

// Definition returns the Addon that a set's entry names as that is now, or nil if it cannot be read. A revision would need the right to read Secrets.
func (v View) Definition(set, addon string) *v1alpha1.AddonSpec {
	namespace, _, _ := strings.Cut(set, "/")
	if i := slices.IndexFunc(v.Addons, func(a *v1alpha1.Addon) bool { return a.Namespace == namespace && a.Name == addon }); i >= 0 {
		return &v.Addons[i].Spec
	}
	if builtin, _, ok := bundles.Get(addon); ok {
		return &builtin.Spec
	}
	return nil
}
