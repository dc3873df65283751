package workload

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/discovery"
)

// Contents lists all that deleting a Namespace would delete, Events aside.
func (c *Client) Contents(ctx context.Context, namespace string) ([]metav1.PartialObjectMetadata, error) {
	served, err := discovery.NewDiscoveryClient(c.rest).ServerPreferredNamespacedResources()
	if err != nil {
		return nil, c.check(ctx, err)
	}
	var kinds []metav1.APIResource
	for _, list := range discovery.FilteredBy(discovery.SupportsAllVerbs{Verbs: []string{"list", "delete"}}, served) {
		for _, kind := range list.APIResources {
			if kind.Version = list.GroupVersion; kind.Kind != "Event" {
				kinds = append(kinds, kind)
			}
		}
	}
	found := make([][]metav1.PartialObjectMetadata, len(kinds))
	err = each(len(kinds), func(i int) error {
		kind := metav1.TypeMeta{APIVersion: kinds[i].Version, Kind: kinds[i].Kind}
		body, err := c.rest.Get().AbsPath(pathOf(kind.GroupVersionKind().GroupVersion())).Namespace(namespace).Resource(kinds[i].Name).
			SetHeader("Accept", "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json").DoRaw(ctx)
		var list metav1.PartialObjectMetadataList
		if err = c.check(ctx, err); err == nil {
			err = json.Unmarshal(body, &list)
		}
		if err != nil {
			return fmt.Errorf("list %s: %w", kinds[i].Name, err)
		}
		for _, object := range list.Items {
			found[i] = append(found[i], metav1.PartialObjectMetadata{TypeMeta: kind, ObjectMeta: object.ObjectMeta})
		}
		return nil
	})
	return slices.Concat(found...), err
}
