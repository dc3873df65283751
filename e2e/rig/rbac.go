package rig

import (
	"context"
	"errors"
	"os/exec"
	"path/filepath"
	"runtime"

	authorizationv1 "k8s.io/api/authorization/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/e2e/lab"
)

// Namespace is where the chart's ServiceAccount is.
const Namespace = "fitout-system"

// ManagerUser is the manager in the management cluster's audit log.
var ManagerUser = lab.ServiceAccountUser(Namespace, "fitout")

// Repository returns a path in this checkout.
func Repository(elem ...string) string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(append([]string{filepath.Dir(file), "..", ".."}, elem...)...)
}

// installRBAC applies the chart's ServiceAccount and RBAC, so that every test shows them to be enough.
func (r *Rig) installRBAC() {
	ctx := r.T.Context()
	text, err := exec.CommandContext(ctx, r.Kubernetes.Helm, "template", "fitout", Repository("charts", "fitout"), "--namespace", Namespace).Output()
	r.Must(err)
	objects, err := lab.Decode(text)
	r.Must(err)
	r.Must(r.Management.EnsureNamespace(ctx, Namespace))
	for _, object := range objects {
		if kind := object.GetKind(); kind == "ServiceAccount" || object.GroupVersionKind().Group == "rbac.authorization.k8s.io" {
			if object.GetNamespace() == "" && kind != "ClusterRole" && kind != "ClusterRoleBinding" {
				object.SetNamespace(Namespace)
			}
			r.Must(client.IgnoreAlreadyExists(r.Management.Client.Create(ctx, object)))
		}
	}
	r.ManagerKubeconfig, err = r.Management.ServiceAccountKubeconfig(ctx, Namespace, "fitout")
	r.Must(err)
	r.Eventually("the chart's roles to take effect", func(ctx context.Context) error {
		review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
			User: ManagerUser, ResourceAttributes: &authorizationv1.ResourceAttributes{Verb: "list", Group: "infrastructure.cluster.x-k8s.io", Resource: "awsclusters"},
		}}
		if err := r.Management.Client.Create(ctx, review); err != nil || review.Status.Allowed {
			return err
		}
		return errors.New("the manager may not list AWSClusters")
	})
}
