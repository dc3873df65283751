package workload

import (
	"context"
	"encoding/json"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
	utilversion "k8s.io/apimachinery/pkg/util/version"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/discovery"
)

// Serves returns what Helm shows a chart of the cluster: its version, and each API as GROUP/VERSION and GROUP/VERSION/KIND.
func (c *Client) Serves(ctx context.Context) (kubernetes string, apis []string, _ error) {
	body, err := c.rest.Get().AbsPath("/version").MaxRetries(0).DoRaw(ctx)
	if err != nil {
		return "", nil, c.check(ctx, err)
	}
	var info version.Info
	if json.Unmarshal(body, &info) == nil && strings.HasPrefix(info.GitVersion, "v1.") {
		if _, err := utilversion.ParseSemantic(info.GitVersion); err == nil {
			kubernetes = info.GitVersion
		}
	}
	// Like Helm, go on without an aggregated API that does not answer.
	groups, lists, err := discovery.NewDiscoveryClient(c.rest).ServerGroupsAndResources()
	if err != nil && !discovery.IsGroupDiscoveryFailedError(err) {
		return "", nil, c.check(ctx, err)
	}
	served := sets.New[string]()
	for _, group := range groups {
		for _, version := range group.Versions {
			served.Insert(version.GroupVersion)
		}
	}
	for _, list := range lists {
		for _, resource := range list.APIResources {
			served.Insert(list.GroupVersion + "/" + resource.Kind)
		}
	}
	return kubernetes, sets.List(served), nil
}
