//go:build e2e

package packaging

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/e2e/lab"
	"github.com/fitout-dev/fitout/e2e/lab/labtest"
	"github.com/fitout-dev/fitout/e2e/rig"
)

const addonSet = `
apiVersion: fitout.cluster.x-k8s.io/v1alpha1
kind: AddonSet
metadata: {name: aws}
spec:
  clusters: {selector: {}}
  addons: [{name: aws-ccm}]
`

func TestHelmUpgradesTheCRDsAndLeavesThem(t *testing.T) {
	t.Parallel()
	g, ctx := NewWithT(t), t.Context()
	server := labtest.Start(t, lab.Options{Bare: true}).Management
	sh := newShell(t, server)
	helm := func(args ...string) { sh.run(sh.helm, append(args, "--namespace", rig.Namespace)...) }

	older := filepath.Join(t.TempDir(), "fitout")
	must(t, os.CopyFS(older, os.DirFS(rig.Repository(chart))))
	crd := filepath.Join(older, "generated", "crds", "fitout.cluster.x-k8s.io_addonsets.yaml")
	write(t, crd, strings.ReplaceAll(read(t, crd), " imageRegistry:", " formerField:"))
	helm("install", "fitout", older, "--create-namespace")
	g.Expect(crdDifferences(ctx, t, server)).To(ContainSubstring("formerField"))
	g.Eventually(func() error { return server.Apply(ctx, "prod", []byte(addonSet)) }, "1m", "200ms").Should(Succeed())
	set := rig.Object("fitout.cluster.x-k8s.io/v1alpha1", "AddonSet", "prod/aws")
	must(t, server.Client.Get(ctx, client.ObjectKeyFromObject(set), set))
	uid := set.GetUID()

	helm("upgrade", "fitout", chart)
	g.Expect(crdDifferences(ctx, t, server)).To(BeEmpty())
	expectGate(t, server)

	manager := client.ObjectKey{Namespace: rig.Namespace, Name: "fitout"}
	helm("uninstall", "fitout")
	g.Expect(server.Client.Get(ctx, manager, &appsv1.Deployment{})).To(MatchError(ContainSubstring("not found")))
	g.Expect(gateOn(t, server)).To(BeEmpty())
	g.Expect(crdDifferences(ctx, t, server)).To(BeEmpty())

	helm("install", "fitout", chart)
	must(t, server.Client.Get(ctx, manager, &appsv1.Deployment{}))
	must(t, server.Client.Get(ctx, client.ObjectKeyFromObject(set), set))
	g.Expect(set.GetUID()).To(Equal(uid))
}

// checkRestricted has the API server's own Pod Security admission check the pod.
func checkRestricted(t *testing.T, r *rig.Rig, spec corev1.PodSpec) {
	g := NewWithT(t)
	r.Patch(r.Management, rig.Object("v1", "Namespace", rig.Namespace), `{"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "restricted"}}}`)
	create := func(spec corev1.PodSpec) error {
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: rig.Namespace, Name: "fitout"}, Spec: spec}
		return r.Management.Client.Create(t.Context(), pod, client.DryRunAll)
	}
	lax := *spec.DeepCopy()
	lax.SecurityContext = nil
	g.Eventually(func() error { return create(lax) }, "1m", "200ms").Should(MatchError(ContainSubstring("violates PodSecurity")))
	g.Expect(create(spec)).To(Succeed())
	g.Expect(spec.Containers[0].SecurityContext.ReadOnlyRootFilesystem).To(HaveValue(BeTrue()))
}

func allowed(r *rig.Rig, user, verb, resource string) bool {
	name, group, _ := strings.Cut(resource, ".")
	review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
		User: user, ResourceAttributes: &authorizationv1.ResourceAttributes{Namespace: "clusters", Verb: verb, Group: group, Resource: name},
	}}
	r.Must(r.Management.Client.Create(r.T.Context(), review))
	return review.Status.Allowed
}

func checkRoles(t *testing.T, r *rig.Rig) {
	g := NewWithT(t)
	const sets, records, foreign = "addonsets.fitout.cluster.x-k8s.io", "clusteraddons.fitout.cluster.x-k8s.io", "planes.example.com"
	for _, role := range []string{"view", "admin"} {
		r.Must(r.Management.Client.Create(t.Context(), &rbacv1.RoleBinding{
			ObjectMeta: metav1.ObjectMeta{Namespace: "clusters", Name: role},
			RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: role},
			Subjects:   []rbacv1.Subject{{APIGroup: rbacv1.GroupName, Kind: rbacv1.UserKind, Name: role}},
		}))
	}
	g.Eventually(func() bool { return allowed(r, "admin", "create", sets) && allowed(r, "view", "list", records) }, "1m", "200ms").Should(BeTrue())
	for _, denied := range [][3]string{
		{"view", "create", sets}, {"admin", "create", records}, {"admin", "update", records}, {"admin", "patch", records}, {"admin", "delete", records},
		{rig.ManagerUser, "delete", "clusters.cluster.x-k8s.io"}, {rig.ManagerUser, "patch", "awsclusters.infrastructure.cluster.x-k8s.io"},
		{rig.ManagerUser, "update", "secrets"}, {rig.ManagerUser, "create", "pods"}, {rig.ManagerUser, "list", foreign},
	} {
		g.Expect(allowed(r, denied[0], denied[1], denied[2])).To(BeFalse(), "%v", denied)
	}
	r.Apply("", `
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: planes, labels: {fitout.cluster.x-k8s.io/aggregate-to-manager: "true"}}
rules: [{apiGroups: [example.com], resources: [planes], verbs: [list, watch]}]`)
	g.Eventually(func() bool { return allowed(r, rig.ManagerUser, "list", foreign) }, "1m", "200ms").Should(BeTrue())
}

// checkAlerts looks for every metric that an alert reads.
func checkAlerts(t *testing.T, r *rig.Rig) {
	used := regexp.MustCompile(`(\w+)\{SCOPE`).FindAllStringSubmatch(read(t, rig.Repository(chart, "alerts.yaml")), -1)
	NewWithT(t).Expect(used).NotTo(BeEmpty())
	r.Eventually("the alerts' metrics", func(ctx context.Context) error {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, r.MetricsURL, nil)
		r.Must(err)
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		text, err := io.ReadAll(response.Body)
		if at := slices.IndexFunc(used, func(match []string) bool { return !strings.Contains(string(text), "\n"+match[1]+"{") }); at >= 0 {
			return fmt.Errorf("the manager serves no %s", used[at][1])
		}
		return err
	})
}
