package inventory

import (
	"strings"

	"github.com/fitout-dev/fitout/api/v1alpha1"
)

// Annotations that fitout puts on a cluster's objects.
const (
	// OwnerAnnotation names the add-on that an object was created for directly, or was left to.
	OwnerAnnotation = v1alpha1.Prefix + "created-for"
	// FoundAnnotation is on an object that was there before the add-on which now delivers it. It outlives a lost record.
	FoundAnnotation = v1alpha1.Prefix + "found"
	// PolicyAnnotation, with the value Keep, stops a Helm upgrade from deleting an object that leaves its release.
	PolicyAnnotation = "helm.sh/resource-policy"
	Keep             = "keep"
	// HookAnnotation makes a chart's object one of Helm's hooks.
	HookAnnotation = "helm.sh/hook"
)

// IsDeliveryMark reports whether Helm, Fleet or fitout puts a key on the objects that it delivers.
func IsDeliveryMark(key string) bool {
	return strings.HasPrefix(key, "meta.helm.sh/") || strings.HasPrefix(key, "objectset.rio.cattle.io/") || strings.HasPrefix(key, v1alpha1.Prefix)
}
