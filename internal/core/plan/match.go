package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/cluster"
	"github.com/fitout-dev/fitout/internal/core/revision"
)

// Selection is whether a set selects a cluster.
type Selection struct {
	Selected bool
	// Reason says why not.
	Reason string
	// Faulty says that the cause is a mistake in the set, and no choice to leave the cluster out.
	Faulty bool
}

// Match decides whether a set selects a cluster.
func Match(set *v1alpha1.AddonSet, usesSecrets bool, c *clusterv1.Cluster, namespaceLabels map[string]string) Selection {
	wanted := set.Spec.Clusters
	if reason := classMiss(set, c); reason != "" {
		return Selection{Reason: reason}
	}
	if miss := labelMiss("selector", wanted.Selector, "the cluster", c.Labels); miss.Reason != "" {
		return miss
	}
	if c.Namespace == set.Namespace {
		return Selection{Selected: true}
	}
	if class, _ := cluster.ClassOf(c); len(wanted.Classes) == 0 || class.Namespace != set.Namespace {
		return Selection{Reason: fmt.Sprintf("the cluster is in namespace %s, and a set reaches other namespaces only through classes in its own (%s)", c.Namespace, set.Namespace)}
	}
	if usesSecrets && wanted.NamespaceSelector == nil {
		return Selection{Faulty: true, Reason: fmt.Sprintf("the set uses a Secret, so it reaches namespace %s only through spec.clusters.namespaceSelector; add one", c.Namespace)}
	}
	// The API server adds this label; a file may lack it, or lack the Namespace.
	namespaceLabels = labels.Merge(namespaceLabels, labels.Set{"kubernetes.io/metadata.name": c.Namespace})
	if miss := labelMiss("namespaceSelector", wanted.NamespaceSelector, "namespace "+c.Namespace, namespaceLabels); miss.Reason != "" {
		return miss
	}
	return Selection{Selected: true}
}

func classMiss(set *v1alpha1.AddonSet, c *clusterv1.Cluster) string {
	if len(set.Spec.Clusters.Classes) == 0 {
		return ""
	}
	class, hasClass := cluster.ClassOf(c)
	var names []string
	for _, wanted := range set.Spec.Clusters.Classes {
		wanted.Namespace = cmp.Or(wanted.Namespace, set.Namespace)
		if hasClass && wanted.Name == class.Name && wanted.Namespace == class.Namespace {
			return ""
		}
		names = append(names, wanted.Namespace+"/"+wanted.Name)
	}
	if !hasClass {
		return "the cluster has no ClusterClass, and the set wants " + strings.Join(names, " or ")
	}
	return fmt.Sprintf("the cluster's class is %s, and the set wants %s", class, strings.Join(names, " or "))
}

func labelMiss(field string, selector *metav1.LabelSelector, subject string, have labels.Set) Selection {
	if selector == nil {
		return Selection{}
	}
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	if err != nil {
		return Selection{Faulty: true, Reason: fmt.Sprintf("spec.clusters.%s is invalid: %v", field, err)}
	}
	requirements, _ := parsed.Requirements()
	for _, requirement := range requirements {
		if requirement.Matches(have) {
			continue
		}
		found := "has no label " + requirement.Key()
		if value, ok := have[requirement.Key()]; ok {
			found = "has " + requirement.Key() + "=" + value
		}
		return Selection{Reason: fmt.Sprintf("the %s wants %s, and %s %s", field, requirement.String(), subject, found)}
	}
	return Selection{}
}

// Validate finds the mistakes in a set that its schema cannot: malformed selectors.
func Validate(set *v1alpha1.AddonSet) error {
	check := func(field string, selector *metav1.LabelSelector) error {
		if _, err := metav1.LabelSelectorAsSelector(selector); err != nil {
			return fmt.Errorf("spec.%s is invalid: %w", field, err)
		}
		return nil
	}
	errs := []error{check("clusters.selector", set.Spec.Clusters.Selector), check("clusters.namespaceSelector", set.Spec.Clusters.NamespaceSelector)}
	if set.Spec.Rollout != nil {
		for i, wave := range set.Spec.Rollout.Waves {
			errs = append(errs, check(fmt.Sprintf("rollout.waves[%d].selector", i), &wave.Selector))
		}
	}
	return cmp.Or(errs...)
}

// overridden is an entry as its overrides leave it for one cluster.
type overridden struct {
	version    string
	values     []string
	patches    []v1alpha1.Patch
	paused     bool
	valuesFrom []v1alpha1.ValuesSource
}

func applyOverrides(entry v1alpha1.Entry, c *clusterv1.Cluster) (overridden, *Problem) {
	result := overridden{version: entry.Version, paused: entry.Paused}
	for i, override := range entry.Overrides {
		if names := override.ClusterNames; len(names) > 0 && !slices.Contains(names, c.Name) && !slices.Contains(names, c.Namespace+"/"+c.Name) {
			continue
		}
		if override.Selector != nil {
			selector, err := metav1.LabelSelectorAsSelector(override.Selector)
			if err != nil {
				return result, Problemf(v1alpha1.ReasonInvalidEntry, "overrides[%d].selector is invalid: %v", i, err)
			}
			if !selector.Matches(labels.Set(c.Labels)) {
				continue
			}
		}
		if override.Version != "" {
			result.version = override.Version
		}
		if override.Values != nil {
			result.values = append(result.values, string(override.Values.Raw))
		}
		result.patches = append(result.patches, override.Patches...)
		result.valuesFrom = append(result.valuesFrom, override.ValuesFrom...)
		if override.Paused != nil {
			result.paused = *override.Paused
		}
	}
	return result, nil
}

// Follows reports whether a target came from this revision, or from one that differs only in other clusters' overrides.
func Follows(target v1alpha1.Target, rev *revision.Revision, c *clusterv1.Cluster) bool {
	if revision.Base(target.Revision) != revision.Base(rev.Name) {
		return false
	}
	own, _ := applyOverrides(rev.Entry, c)
	return slices.Equal(own.values, target.Overrides) && slices.Equal(rev.Pinned(own.valuesFrom), target.ValuesFrom) &&
		equality.Semantic.DeepEqual(own.patches, target.Patches) &&
		(own.version == "" || own.version == target.Version || own.version == target.Toward)
}
