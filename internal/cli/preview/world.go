// Package preview runs the controller's decisions over many clusters without writing anything.
package preview

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/cli/input"
	"github.com/fitout-dev/fitout/internal/core/cluster"
	"github.com/fitout-dev/fitout/internal/core/plan"
	"github.com/fitout-dev/fitout/internal/core/revision"
	"github.com/fitout-dev/fitout/internal/core/words"
)

// World is the clusters and sets of one input.
type World struct {
	// Clusters are sorted by namespace and name.
	Clusters []*clusterv1.Cluster
	Sets     []plan.Set
	// Describe returns a cluster's view. It is called from several goroutines.
	Describe        func(*clusterv1.Cluster) cluster.View
	NamespaceLabels map[string]map[string]string
	// Records are the ClusterAddons. A cluster without one counts as new.
	Records map[types.NamespacedName]v1alpha1.ClusterAddonsSpec
	// Stored returns the revision that a recorded target names, or nil.
	Stored func(v1alpha1.Target) *revision.Revision
	// Own reads the clusters' own sources. Left nil, there are none but stand-ins.
	Own plan.OwnReader

	templater cluster.Templater
	standIns  standIns
}

// Key is a cluster's namespace and name.
func Key(c *clusterv1.Cluster) types.NamespacedName {
	return types.NamespacedName{Namespace: c.Namespace, Name: c.Name}
}

// Pick keeps the objects that were asked for, and refuses a name that matches none or several.
func Pick[T metav1.Object](kind string, all []T, wanted ...string) ([]T, error) {
	if len(wanted) == 0 {
		return all, nil
	}
	keyOf := func(object T) string { return object.GetNamespace() + "/" + object.GetName() }
	var keys, chosen []string
	for _, object := range all {
		keys = append(keys, keyOf(object))
	}
	for _, name := range wanted {
		matching := slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return key != name && !strings.HasSuffix(key, "/"+name) })
		if len(matching) == 0 {
			return nil, fmt.Errorf("there is no %s %s; name one as NAMESPACE/NAME%s", kind, name, words.Hint(name, keys))
		}
		if len(matching) > 1 {
			return nil, fmt.Errorf("several of kind %s are named %s (%s); add the namespace", kind, name, words.Some(matching))
		}
		chosen = append(chosen, matching[0])
	}
	return slices.DeleteFunc(slices.Clone(all), func(object T) bool { return !slices.Contains(chosen, keyOf(object)) }), nil
}

// FromTree builds the world that files describe.
func FromTree(tree *input.Tree) (*World, error) {
	index := cluster.NewIndex(tree.Others)
	libraries := librariesOf(tree)
	w := &World{
		Own:             libraries.own,
		NamespaceLabels: map[string]map[string]string{},
		Records:         map[types.NamespacedName]v1alpha1.ClusterAddonsSpec{},
		Stored: func(target v1alpha1.Target) *revision.Revision {
			stored, _ := revision.Decode(target.RevisionNamespace, target.Revision, libraries.of(target.RevisionNamespace).Secret) // files seldom hold it
			return stored
		},
	}
	w.Describe = func(c *clusterv1.Cluster) cluster.View { return cluster.Derive(c, index, w.templater) }
	for _, object := range tree.Others {
		if !cluster.IsCluster(object) {
			continue
		}
		c, err := cluster.Decode(object)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", tree.Position("Cluster", object.GetNamespace(), object.GetName()), err)
		}
		w.Clusters = append(w.Clusters, c)
	}
	slices.SortFunc(w.Clusters, func(a, b *clusterv1.Cluster) int { return strings.Compare(Key(a).String(), Key(b).String()) })
	for _, namespace := range tree.Namespaces {
		w.NamespaceLabels[namespace.Name] = namespace.Labels
	}
	for _, record := range tree.ClusterAddons {
		w.Records[types.NamespacedName{Namespace: record.Namespace, Name: record.Name}] = record.Spec
	}
	for i := range tree.Sets {
		var library revision.Library = libraries.of(tree.Sets[i].Namespace)
		if !tree.Live {
			library = offline{libraries.of(tree.Sets[i].Namespace)}
		}
		w.Sets = append(w.Sets, Resolve(&tree.Sets[i], library, nil))
		for _, resolved := range w.Sets[i].Entries {
			w.standIns.note(resolved.Revision)
		}
	}
	return w, nil
}

// Resolve freezes each entry of a set. frozen has, by add-on, the revisions whose built-ins the set stays on.
func Resolve(set *v1alpha1.AddonSet, library revision.Library, frozen map[string]*revision.Revision) plan.Set {
	resolved := plan.Set{AddonSet: set, UsesSecrets: revision.UsesSecrets(set, library.Addons()), Entries: map[string]plan.Resolved{}}
	for _, member := range revision.MembersIn(set, library) {
		entry := member.Entry
		rev, err := revision.Resolve(set, entry, library, frozen[entry.Name])
		if err != nil {
			resolved.Entries[entry.Name] = plan.Resolved{Problem: plan.Problemf(v1alpha1.ReasonInvalidEntry, "%v", err)}
		} else {
			resolved.Entries[entry.Name] = plan.Resolved{Revision: rev, Warnings: revision.BundleWarnings(set.Namespace, entry, library)}
		}
	}
	return resolved
}

// library is one namespace of a tree.
type library struct {
	namespace  string
	addons     map[string]*v1alpha1.AddonSpec
	configMaps map[string]map[string]string
	secrets    map[string]map[string][]byte
	broken     map[input.Key]string
	encrypted  map[input.Key]revision.Source
	tree       *input.Tree
	// objects has the ConfigMaps and Secrets whole, as "Kind NAMESPACE/NAME".
	objects map[string]metav1.Object
}

type libraries struct {
	byNamespace map[string]*library
	broken      map[input.Key]string
	encrypted   map[input.Key]revision.Source
	tree        *input.Tree
}

func (l libraries) of(namespace string) *library {
	if found := l.byNamespace[namespace]; found != nil {
		return found
	}
	return &library{
		namespace: namespace, broken: l.broken, encrypted: l.encrypted, tree: l.tree, objects: map[string]metav1.Object{},
		addons: map[string]*v1alpha1.AddonSpec{}, configMaps: map[string]map[string]string{}, secrets: map[string]map[string][]byte{},
	}
}

func librariesOf(tree *input.Tree) libraries {
	all := libraries{byNamespace: map[string]*library{}, broken: tree.Broken, encrypted: tree.Encrypted, tree: tree}
	in := func(namespace string) *library {
		all.byNamespace[namespace] = all.of(namespace)
		return all.byNamespace[namespace]
	}
	for i := range tree.Addons {
		in(tree.Addons[i].Namespace).addons[tree.Addons[i].Name] = &tree.Addons[i].Spec
	}
	for _, configMap := range tree.ConfigMaps {
		in(configMap.Namespace).configMaps[configMap.Name] = revision.TextOf(&configMap)
		in(configMap.Namespace).objects[input.Key{Kind: revision.KindConfigMap, Namespace: configMap.Namespace, Name: configMap.Name}.String()] = &configMap
	}
	for _, secret := range tree.Secrets {
		in(secret.Namespace).secrets[secret.Name] = orEmpty(secret.Data)
		in(secret.Namespace).objects[input.Key{Kind: revision.KindSecret, Namespace: secret.Namespace, Name: secret.Name}.String()] = &secret
	}
	return all
}

// LibraryOf returns one namespace's Addons, ConfigMaps and Secrets.
func LibraryOf(tree *input.Tree, namespace string) revision.Library {
	return librariesOf(tree).of(namespace)
}

func orEmpty[T any](data map[string]T) map[string]T {
	if data == nil {
		return map[string]T{}
	}
	return data
}

func (l *library) Addons() map[string]*v1alpha1.AddonSpec { return l.addons }

func (l *library) ConfigMap(name string) (map[string]string, error) {
	return l.configMaps[name], l.fault("ConfigMap", name)
}

func (l *library) Secret(name string) (map[string][]byte, error) {
	return l.secrets[name], l.fault("Secret", name)
}

func (l *library) fault(kind, name string) error {
	if message, ok := l.broken[input.Key{Kind: kind, Namespace: l.namespace, Name: name}]; ok {
		return errors.New(message)
	}
	return nil
}
