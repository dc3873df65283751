package fleet

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fitout-dev/fitout/api/v1alpha1"
)

// sourceState is all that is kept of a Bundle that is not fitout's.
type sourceState struct {
	key     types.NamespacedName
	version string
}

// watchSources follows the metadata of the Bundles that a step could name.
func watchSources(api *connection) *watched[sourceState] {
	w := newWatched(api, KindBundle.resource(), "!"+v1alpha1.ClusterNamespaceLabel+",!"+sharedStepLabel, func(object *metav1.PartialObjectMetadata) sourceState {
		return sourceState{types.NamespacedName{Namespace: object.Namespace, Name: object.Name}, object.ResourceVersion}
	}, nil)
	w.metadataOnly = true
	return w
}

// SourceVersion returns the resourceVersion of a Bundle that is not fitout's, or "".
func (c *Client) SourceVersion(key types.NamespacedName) string {
	state, _ := c.sources.get(key.Namespace, key.Name)
	return state.version
}

// OnSourceChange calls back with each such Bundle that comes, changes or goes.
func (c *Client) OnSourceChange(callback func(bundle types.NamespacedName)) error {
	return onSummaryChange(c.sources, func(state sourceState) { callback(state.key) })
}
