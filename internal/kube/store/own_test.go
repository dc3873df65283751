package store_test

import (
	"context"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/revision"
	"github.com/fitout-dev/fitout/internal/kube/store"
)

func TestOwnReadsOnlyWhatIsLabelled(t *testing.T) {
	secret := func(label string) *corev1.Secret {
		return &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "s", Labels: map[string]string{v1alpha1.SourceLabel: label}},
			Data:       map[string][]byte{"k": []byte("v")},
		}
	}
	for name, c := range map[string]struct {
		cached, live  string
		keys, fetches int
	}{
		"labelled, and fetched once":       {"true", "true", 1, 1},
		"unlabelled, and never fetched":    {"", "", 0, 0},
		"the cache still shows it as open": {"true", "", 0, 2},
	} {
		t.Run(name, func(t *testing.T) {
			fetches, g := 0, NewWithT(t)
			live := fake.NewClientBuilder().WithObjects(secret(c.live)).WithInterceptorFuncs(interceptor.Funcs{
				Get: func(ctx context.Context, c client.WithWatch, key client.ObjectKey, object client.Object, _ ...client.GetOption) error {
					fetches++
					return c.Get(ctx, key, object)
				},
			}).Build()
			s := store.New(fake.NewClientBuilder().WithObjects(secret(c.cached)).Build(), live)
			for range 2 {
				g.Expect(s.Own(t.Context(), revision.KindSecret, "ns", "s")).To(And(HaveField("Data", HaveLen(c.keys)), HaveField("Labelled", c.keys > 0)))
			}
			g.Expect(fetches).To(Equal(c.fetches))
		})
	}
}
