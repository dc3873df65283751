package workload

import (
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/inventory"
	"github.com/fitout-dev/fitout/internal/core/manifest"
	"github.com/fitout-dev/fitout/internal/core/render"
)

// maxReleaseBytes is far more than the megabyte of a Secret unpacks to, unless it was made to fill the memory.
const maxReleaseBytes = 64 << 20

func history(release string, which labels.Set) metav1.ListOptions {
	return metav1.ListOptions{LabelSelector: labels.Merge(which, labels.Set{"owner": "helm", "name": release}).String(), FieldSelector: "type=helm.sh/release.v1"}
}

// Forget deletes a release's Helm history, or only the record of an install that was broken off, and none of its objects.
// Fleet leaves the history when it keeps resources, and an upgrade from it would delete objects that are no longer the release's.
func (c *Client) Forget(ctx context.Context, release v1alpha1.Release, interrupted bool) error {
	which := labels.Set{}
	if interrupted {
		which["status"] = "pending-install"
	}
	err := c.secrets(release.Namespace).DeleteCollection(ctx, metav1.DeleteOptions{}, history(release.Name, which))
	if err = c.check(ctx, err); err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("delete the history of Helm release %s/%s: %w", release.Namespace, release.Name, err)
	}
	return nil
}

// revisions lists the Secrets of a release, the newest first.
func (c *Client) revisions(ctx context.Context, release types.NamespacedName) ([]unstructured.Unstructured, error) {
	list, err := c.secrets(release.Namespace).List(ctx, history(release.Name, nil))
	if err != nil {
		return nil, fmt.Errorf("read Helm release %s: %w", release, c.check(ctx, err))
	}
	slices.SortFunc(list.Items, func(a, b unstructured.Unstructured) int { return numberOf(b) - numberOf(a) })
	return list.Items, nil
}

func numberOf(secret unstructured.Unstructured) int {
	number, _ := strconv.Atoi(secret.GetLabels()["version"])
	return number
}

// Revision is one revision of a Helm release.
type Revision struct {
	Release types.NamespacedName
	Number  int
	// Status is Helm's, such as "deployed", and Version is the chart's.
	Status, Version string
	Objects         []inventory.Ref
}

// LastRevision reads a release's newest revision. It is empty if there is no such release.
func (c *Client) LastRevision(ctx context.Context, release types.NamespacedName) (Revision, error) {
	secrets, err := c.revisions(ctx, release)
	if len(secrets) == 0 {
		return Revision{}, err
	}
	return revisionOf(secrets[0], release)
}

// InRelease lists the objects of a Helm release: those of its last good revision and of any that were tried since.
func (c *Client) InRelease(ctx context.Context, release types.NamespacedName) ([]inventory.Ref, error) {
	secrets, err := c.revisions(ctx, release)
	var refs []inventory.Ref
	for _, secret := range secrets {
		revision, err := revisionOf(secret, release)
		if err != nil {
			return nil, err
		}
		if refs = append(refs, revision.Objects...); revision.Status == "deployed" {
			break
		}
	}
	return refs, err
}

// revisionOf unpacks what Helm stores: JSON, compressed, in base64, in a Secret's base64.
func revisionOf(secret unstructured.Unstructured, release types.NamespacedName) (Revision, error) {
	var stored struct {
		Manifest string
		Chart    struct{ Metadata struct{ Version string } }
	}
	var objects []manifest.Object
	text, _, _ := unstructured.NestedString(secret.Object, "data", "release")
	unpacked, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, base64.NewDecoder(base64.StdEncoding, strings.NewReader(text))))
	if err == nil {
		err = json.NewDecoder(io.LimitReader(unpacked, maxReleaseBytes)).Decode(&stored)
	}
	if err == nil {
		objects, err = manifest.Parse([]byte(stored.Manifest))
	}
	if err != nil {
		return Revision{}, fmt.Errorf("Secret %s/%s is not a Helm release that can be read; mend or delete it", release.Namespace, secret.GetName())
	}
	return Revision{release, numberOf(secret), secret.GetLabels()["status"], stored.Chart.Metadata.Version, render.Placed(objects, release.Namespace)}, nil
}
