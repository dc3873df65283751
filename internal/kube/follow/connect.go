package follow

import (
	"cmp"
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/internal/core/seq"
	"github.com/fitout-dev/fitout/internal/core/status"
	"github.com/fitout-dev/fitout/internal/core/words"
	"github.com/fitout-dev/fitout/internal/kube/capi"
)

// The reasons of a View's Trouble.
const (
	ReasonNotInstalled = "NotInstalled"
	ReasonRefused      = "Refused"
	ReasonUnreachable  = "Unreachable"
)

// connect finds out what the user may read, and begins to watch that.
func (f *Follower) connect(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	everySet := f.sets.try(ctx, "")
	if everySet != nil && !apierrors.IsForbidden(everySet) {
		return everySet
	}
	version, err := capi.ServedVersion(f.client.RESTMapper())
	if err != nil {
		return err
	}
	f.clusters.newList = func() client.ObjectList {
		list := &unstructured.UnstructuredList{}
		list.SetGroupVersionKind(version.WithKind("ClusterList"))
		return list
	}
	scope, err := f.findScope(ctx)
	if err != nil {
		return err
	}
	everyAddon := f.addons.try(ctx, "")
	f.mu.Lock()
	defer f.mu.Unlock()
	f.scope = scope
	f.clusters.follow(scope...)
	f.records.follow(scope...)
	f.events.follow(scope...)
	f.namespaces.follow("")
	f.leases.follow("")
	f.sets.follow(widest(everySet, scope)...)
	f.addons.follow(widest(everyAddon, scope)...)
	return nil
}

// widest is every namespace unless that was refused. Read then adds those of the clusters' classes.
func widest(refusal error, scope []string) []string {
	if refusal == nil {
		return []string{""}
	}
	return seq.Filter(scope, func(namespace string) bool { return namespace != "" })
}

func (f *Follower) findScope(ctx context.Context) ([]string, error) {
	try := func(namespace string) error {
		return cmp.Or(f.clusters.try(ctx, namespace), f.records.try(ctx, namespace))
	}
	if len(f.Namespaces) > 0 {
		return f.Namespaces, cmp.Or(seq.Map(f.Namespaces, try)...)
	}
	refusal := try("")
	if !apierrors.IsForbidden(refusal) {
		return []string{""}, refusal
	}
	var known corev1.NamespaceList
	if err := f.client.List(ctx, &known); err != nil && !apierrors.IsForbidden(err) {
		return nil, err
	}
	candidates := sets.List(sets.New(seq.Map(known.Items, func(n corev1.Namespace) string { return n.Name })...).Insert(f.Home))
	var group errgroup.Group
	group.SetLimit(16)
	for i, namespace := range candidates {
		group.Go(func() error {
			err := try(namespace)
			if apierrors.IsForbidden(err) {
				candidates[i] = ""
				return nil
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	if readable := seq.Filter(candidates, func(namespace string) bool { return namespace != "" }); len(readable) > 0 {
		return readable, nil
	}
	return nil, refusal
}

// explain says what to do about a failure to read.
func explain(err error) *status.Blocker {
	trouble := &status.Blocker{Reason: ReasonUnreachable, Message: words.Line(err.Error()), Command: "kubectl get --raw /readyz"}
	switch {
	case errors.Is(err, capi.ErrNotInstalled):
		trouble.Reason, trouble.Message, trouble.Command = ReasonNotInstalled, "the API server lacks Cluster API's CRDs", "clusterctl init"
		trouble.Next = "install Cluster API, or choose the management cluster with --context"
	case meta.IsNoMatchError(err) || apierrors.IsNotFound(err):
		trouble.Reason, trouble.Message, trouble.Command = ReasonNotInstalled, "the API server lacks a CRD: "+trouble.Message, "kubectl config get-contexts"
		trouble.Next = "install fitout's chart, or choose the management cluster with --context"
	case apierrors.IsForbidden(err):
		trouble.Reason, trouble.Command = ReasonRefused, "fitout ui --namespace team-a,team-b"
		trouble.Next = "name the namespaces that you may read, or ask for the right to get, list and watch Clusters, and for the ClusterRole fitout-view"
	case apierrors.IsUnauthorized(err):
		trouble.Reason, trouble.Command = ReasonRefused, "kubectl auth whoami"
		trouble.Next = "sign in again; if that changes your kubeconfig, also start fitout ui again"
	default:
		trouble.Next = "check your network or VPN, and that the management cluster runs"
	}
	return trouble
}
