package addonset

import (
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/revision"
	"github.com/fitout-dev/fitout/internal/kube/store"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestHistoryKeepsWhatIsNamed(t *testing.T) {
	scheme := runtime.NewScheme()
	must(t, v1alpha1.AddToScheme(scheme))
	must(t, corev1.AddToScheme(scheme))
	secret := func(name, rev string) *corev1.Secret {
		return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "sets", Name: name, Labels: map[string]string{v1alpha1.RevisionLabel: rev}}}
	}
	builder := fake.NewClientBuilder().WithScheme(scheme).WithObjects(
		secret("copied-by-fleet", "unused"),
		&v1alpha1.AddonSet{
			ObjectMeta: metav1.ObjectMeta{Namespace: "sets", Name: "base"},
			Status:     v1alpha1.AddonSetStatus{Addons: []v1alpha1.EntryStatus{{Revision: "current", LastGoodRevision: "good"}}},
		},
		&v1alpha1.ClusterAddons{ObjectMeta: metav1.ObjectMeta{Namespace: "prod", Name: "eu-1"}, Spec: v1alpha1.ClusterAddonsSpec{Addons: []v1alpha1.Assignment{{
			Target:   v1alpha1.Target{RevisionNamespace: "sets", Revision: "running", Sources: "own"},
			Previous: &v1alpha1.Target{RevisionNamespace: "sets", Revision: "previous", Sources: "own-previous"},
		}}}, Status: v1alpha1.ClusterAddonsStatus{Addons: []v1alpha1.AddonStatus{{Queued: &v1alpha1.QueuedChange{Target: &v1alpha1.Target{Sources: "own-queued"}}}}}})
	// A cluster's own data is stored beside it.
	for _, rev := range []string{"own", "own-previous", "own-queued", "own-unused"} {
		own := secret(revision.SecretName(rev, 0), rev)
		own.Namespace = "prod"
		builder.WithObjects(own)
	}
	for _, rev := range []string{"current", "good", "running", "previous", "unused"} {
		builder.WithObjects(secret(revision.SecretName(rev, 0), rev))
	}
	c := builder.Build()
	history, start := &History{Client: c, Store: store.New(c, c), Grace: time.Hour}, time.Now()
	for _, sweep := range []struct {
		after time.Duration
		left  int
	}{{0, 10}, {59 * time.Minute, 10}, {time.Hour, 8}, {9 * time.Hour, 8}} {
		must(t, history.sweep(t.Context(), start.Add(sweep.after)))
		var secrets corev1.SecretList
		must(t, c.List(t.Context(), &secrets))
		unused := slices.ContainsFunc(secrets.Items, func(s corev1.Secret) bool { return s.Name == revision.SecretName("unused", 0) })
		if len(secrets.Items) != sweep.left || unused != (sweep.left == 10) {
			t.Errorf("after %s, %d Secrets are left, want %d; the unused one is there: %t", sweep.after, len(secrets.Items), sweep.left, unused)
		}
	}
}
