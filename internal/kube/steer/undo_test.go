package steer_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/rollout"
	"github.com/fitout-dev/fitout/internal/kube/steer"
)

// lister may list only in one namespace, or with "*" in all.
type lister struct {
	client.Client
	namespace string
}

func (l lister) List(ctx context.Context, list client.ObjectList, options ...client.ListOption) error {
	if l.namespace != "*" && (&client.ListOptions{}).ApplyOptions(options).Namespace != l.namespace {
		return apierrors.NewForbidden(schema.GroupResource{Resource: "clusteraddons"}, "", errors.New("no"))
	}
	return l.Client.List(ctx, list, options...)
}

func TestUndoWithFewRights(t *testing.T) {
	changedAt := metav1.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)
	for namespace, want := range map[string]string{
		"*":           "olm: going back from revision v1-new to v1-old; the set still asks for the change, so fix or revert it",
		key.Namespace: "olm: asked to go back from revision v1-new",
		"elsewhere":   "olm: asked to go back from revision v1-new",
	} {
		c := newSet(t, v1alpha1.EntryStatus{Name: "olm", Phase: v1alpha1.RolloutComplete, Clusters: 1, ChangedAt: &changedAt})
		lines, err := steer.Set{Client: lister{c, namespace}, Key: key}.Undo(t.Context())
		must(t, err)
		var set v1alpha1.AddonSet
		must(t, c.Get(t.Context(), key, &set))
		// Only who cannot read the clusters' times needs a clock.
		request := rollout.UndoRequested(set.Annotations, "olm")
		if len(lines) != 1 || !strings.HasPrefix(lines[0], want) || request == nil || request.At.Equal(changedAt.Time) != (namespace == "*") {
			t.Errorf("listing in %s: %q, and the request is %+v", namespace, lines, request)
		}
	}
}
