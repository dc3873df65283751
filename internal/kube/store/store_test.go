package store_test

import (
	"context"
	"errors"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/revision"
	"github.com/fitout-dev/fitout/internal/kube/store"
)

// reader counts reads of content, and can fail them.
type reader struct {
	client.Reader
	reads int
	err   error
}

func (r *reader) Get(ctx context.Context, key client.ObjectKey, object client.Object, options ...client.GetOption) error {
	if r.reads++; r.err != nil {
		return r.err
	}
	return r.Reader.Get(ctx, key, object, options...)
}

func server(g Gomega, objects ...client.Object) (client.Client, *reader) {
	scheme := runtime.NewScheme()
	g.Expect(errors.Join(corev1.AddToScheme(scheme), v1alpha1.AddToScheme(scheme))).To(Succeed())
	c := fake.NewClientBuilder().WithScheme(scheme).WithObjects(objects...).Build()
	return c, &reader{Reader: c}
}

func revisionAt(g Gomega, version string) *revision.Revision {
	rev, err := revision.New("ns", revision.Content{Entry: v1alpha1.Entry{Name: "a", Version: version}})
	g.Expect(err).To(Succeed())
	return rev
}

func TestContentIsReadOnlyWhenItChanges(t *testing.T) {
	g, ctx := NewWithT(t), t.Context()
	configMap := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "m"}}
	c, live := server(g, configMap)
	s, key := store.New(c, live), client.ObjectKeyFromObject(configMap)
	for range 2 {
		g.Expect(s.ConfigMap(ctx, key)).To(Equal(map[string]string{}), "empty is not missing")
	}
	g.Expect(live.reads).To(Equal(1))

	configMap.Data = map[string]string{"a": "b"}
	g.Expect(c.Update(ctx, configMap)).To(Succeed())
	live.err = errors.New("down")
	library, err := s.Library(ctx, "ns")
	g.Expect(err).To(Succeed())
	_, err = library.ConfigMap("m")
	g.Expect(errors.As(err, &store.ReadError{})).To(BeTrue(), "a failed read must not pass for a missing source")
	g.Expect(library.Err).To(Equal(err))

	live.err = nil
	g.Expect(s.ConfigMap(ctx, key)).To(Equal(configMap.Data))
	other, err := s.Library(ctx, "other")
	g.Expect(err).To(Succeed())
	g.Expect(other.ConfigMap("m")).To(BeNil())
	g.Expect(c.Delete(ctx, configMap)).To(Succeed())
	g.Expect(s.ConfigMap(ctx, key)).To(BeNil())
}

func TestARevisionIsStoredOnceAndAgainIfDeleted(t *testing.T) {
	g, ctx := NewWithT(t), t.Context()
	c, live := server(g)
	s, rev := store.New(c, live), revisionAt(g, "v1")
	g.Expect(s.Load(ctx, "ns", rev.Name)).Error().To(MatchError(revision.ErrMissing))
	g.Expect(s.Save(ctx, rev)).To(Succeed())
	first, err := s.Stored(ctx)
	g.Expect(err).To(Succeed())
	g.Expect(first).To(HaveLen(1))
	g.Expect(store.New(c, live).Save(ctx, rev)).To(Succeed())
	g.Expect(s.Stored(ctx)).To(Equal(first))

	g.Expect(c.DeleteAllOf(ctx, &corev1.Secret{}, client.InNamespace("ns"))).To(Succeed())
	g.Expect(s.Save(ctx, rev)).To(Succeed())
	g.Expect(store.New(c, live).Load(ctx, "ns", rev.Name)).To(Equal(rev))
	g.Expect(s.Load(ctx, "other", rev.Name)).Error().To(MatchError(revision.ErrMissing))
}

func TestPublished(t *testing.T) {
	g, ctx := NewWithT(t), t.Context()
	c, live := server(g)
	s, good, next := store.New(c, live), revisionAt(g, "v1"), revisionAt(g, "v2")
	g.Expect(errors.Join(s.Save(ctx, good), s.Save(ctx, next))).To(Succeed())
	set := &v1alpha1.AddonSet{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "set"}}
	set.Spec.Addons = []v1alpha1.Entry{{Name: "rolling"}, {Name: "complete"}, {Name: "broken"}, {Name: "lost"}}
	set.Status.Addons = []v1alpha1.EntryStatus{
		{Name: "rolling", Revision: next.Name, LastGoodRevision: good.Name},
		{Name: "complete", Revision: good.Name, LastGoodRevision: good.Name},
		{Name: "broken", Revision: good.Name, LastGoodRevision: good.Name, Error: "no source"},
		{Name: "lost", Revision: "v1-gone"},
	}
	published, err := s.Published(ctx, set)
	g.Expect(err).To(Succeed())
	g.Expect(published.Entries["rolling"]).To(And(HaveField("Revision", next), HaveField("LastGood", good)))
	g.Expect(published.Entries["complete"]).To(And(HaveField("Revision", good), HaveField("LastGood", BeNil())))
	g.Expect(published.Entries["broken"]).To(And(HaveField("Problem.Message", "no source"), HaveField("LastGood", good)))
	g.Expect(published.Entries["lost"].Problem.Reason).To(BeEquivalentTo(v1alpha1.ReasonRevisionMissing))

	live.err = errors.New("down")
	_, err = store.New(c, live).Published(ctx, set)
	g.Expect(err).To(MatchError(live.err))

	set.Generation++
	published, err = s.Published(ctx, set)
	g.Expect(err).To(Succeed())
	g.Expect(published.Entries["complete"].Revision).To(BeNil(), "the status is about an earlier spec")
}
