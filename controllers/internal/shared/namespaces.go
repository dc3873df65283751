package shared

import "sigs.k8s.io/controller-runtime/pkg/cache"

// CacheOnly returns the DefaultNamespaces of a cache that holds these namespaces, or all if there are none.
func CacheOnly(namespaces []string) map[string]cache.Config {
	if len(namespaces) == 0 {
		return nil
	}
	configs := map[string]cache.Config{}
	for _, namespace := range namespaces {
		configs[namespace] = cache.Config{}
	}
	return configs
}
