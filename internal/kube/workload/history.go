package workload

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/fitout-dev/fitout/api/v1alpha1"
)

// ForgetRelease deletes a release's Helm history and none of its objects. Fleet leaves the history when it keeps
// resources, and a later upgrade or uninstall from it would delete objects that are no longer the release's.
func (c *Client) ForgetRelease(ctx context.Context, release v1alpha1.Release) error {
	return c.forget(ctx, release, labels.Set{})
}

// ForgetUnfinishedInstall deletes Helm's record of an install that was broken off, and none of its objects.
func (c *Client) ForgetUnfinishedInstall(ctx context.Context, release v1alpha1.Release) error {
	return c.forget(ctx, release, labels.Set{"status": "pending-install"})
}

func (c *Client) forget(ctx context.Context, release v1alpha1.Release, which labels.Set) error {
	which["owner"], which["name"] = "helm", release.Name
	secrets := c.dynamic.Resource(corev1.SchemeGroupVersion.WithResource("secrets")).Namespace(release.Namespace)
	history := metav1.ListOptions{LabelSelector: which.String(), FieldSelector: "type=helm.sh/release.v1"}
	if err := c.check(ctx, secrets.DeleteCollection(ctx, metav1.DeleteOptions{}, history)); err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("delete the history of Helm release %s/%s: %w", release.Namespace, release.Name, err)
	}
	return nil
}
