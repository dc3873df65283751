package registration

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
)

func TestAStaleCacheDoesNotLowerAGuardTwice(t *testing.T) {
	c := &clusterv1.Cluster{ObjectMeta: metav1.ObjectMeta{Namespace: "prod", Name: "a"}}
	withGuard := func(annotations map[string]string) client.Reader {
		return fake.NewClientBuilder().WithObjects(&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{
			Namespace: c.Namespace, Name: guardKey(c).Name, Labels: map[string]string{guardLabel: "true"}, Annotations: annotations,
		}}).Build()
	}
	// It has nothing to write with, so any write panics.
	r := &reconciler{guards: withGuard(map[string]string{blockMoveAnnotation: ""}), live: withGuard(nil)}
	NewWithT(t).Expect(r.allowMove(t.Context(), c, nil)).To(Succeed())
}
