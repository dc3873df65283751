package lab

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/yaml"
)

func TestAStrictKubeletNamesWhatAPodLacks(t *testing.T) {
	k := &kubelets{options: WorkloadOptions{Strict: true}, simulator: &simulator{client: fake.NewClientBuilder().WithObjects(
		&corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: "default"}},
		&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "s"}, Data: map[string][]byte{"a": nil}},
		&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "c"}, Data: map[string]string{"a": ""}},
	).Build()}}
	const mounted = "volumes: [{name: v, secret: {secretName: s}}], containers: [{volumeMounts: [{name: v, mountPath: /etc/v}], "
	for _, c := range []struct{ spec, want string }{
		{"serviceAccountName: x", `serviceaccounts "x" not found`},
		{"containers: [{env: [{valueFrom: {secretKeyRef: {name: s, key: a}}}]}]", "<nil>"},
		{"containers: [{env: [{valueFrom: {secretKeyRef: {name: s, key: b}}}]}]", "not b"},
		{"containers: [{env: [{valueFrom: {secretKeyRef: {name: s, key: b, optional: true}}}]}]", "<nil>"},
		{"initContainers: [{env: [{valueFrom: {configMapKeyRef: {name: c, key: b}}}]}]", "not b"},
		{"containers: [{envFrom: [{configMapRef: {name: s}}]}]", `configmaps "s" not found`},
		{"volumes: [{secret: {secretName: c}}]", `secrets "c" not found`},
		{"volumes: [{configMap: {name: c, items: [{key: b, path: a}]}}]", "not b"},
		{"volumes: [{projected: {sources: [{secret: {name: s, items: [{key: b}]}}]}}]", "not b"},
		{mounted + "args: [--config=/etc/v/a, --folder=/etc/v/]}]", "<nil>"},
		{mounted + "args: [--config=/etc/v/b]}]", "not b"},
		{mounted + "env: [{name: CONFIG, value: /etc/v/b}]}]", "not b"},
	} {
		var pod corev1.Pod
		if err := yaml.UnmarshalStrict([]byte("{"+c.spec+"}"), &pod.Spec); err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprint(k.obstacle(t.Context(), &pod)); !strings.Contains(got, c.want) {
			t.Errorf("%s: got %s, want %s", c.spec, got, c.want)
		}
	}
}
