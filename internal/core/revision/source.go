package revision

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/words"
)

// The kinds of a Source.
const (
	KindConfigMap = "ConfigMap"
	KindSecret    = "Secret"
)

// Source is a ConfigMap or Secret, or the part of one that is used.
type Source struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// Data is nil if the object was not found.
	Data map[string][]byte `json:"data"`
	// StandIn says why the command line cannot know the content. Data is then nil, or holds ciphertext.
	StandIn string `json:"standIn,omitempty"`
	// Labelled says that the object has v1alpha1.SourceLabel.
	Labelled bool `json:"-"`
}

func (s Source) String() string { return s.Kind + " " + s.Namespace + "/" + s.Name }

// Found reports whether there is content, or a stand-in for it.
func (s Source) Found() bool { return s.Data != nil || s.StandIn != "" }

// Narrow returns what a reference uses of the object. That is not Found if it is optional and missing.
func (s Source) Narrow(ref Reference) (Source, error) {
	value, hasKey := s.Data[ref.Key]
	switch {
	case s.Data != nil && ref.Key == "":
	case hasKey:
		s.Data = map[string][]byte{ref.Key: value}
	case ref.Optional:
		s.Data, s.StandIn = nil, ""
	case s.Data != nil:
		return s, fmt.Errorf("%s has no key %q; add it or set key%s", s, ref.Key, words.Hint(ref.Key, slices.Sorted(maps.Keys(s.Data))))
	case s.StandIn == "":
		return s, fmt.Errorf("%s does not exist; create it in the set's namespace", s)
	}
	return s, nil
}

// BytesOf returns a ConfigMap's keys in the form of a Secret's.
func BytesOf(text map[string]string) map[string][]byte {
	if text == nil {
		return nil
	}
	data := make(map[string][]byte, len(text))
	for key, value := range text {
		data[key] = []byte(value)
	}
	return data
}

// Files is a Library of files, which lack what is kept out of Git. The manager's is not one, so it never gets a stand-in.
type Files interface {
	// StandIn returns what stands for an object whose content is known only live. For any other, that is not Found.
	StandIn(kind, name string) Source
}

func fetch(library Library, namespace string, ref Reference) (Source, error) {
	if files, ok := library.(Files); ok {
		if standIn := files.StandIn(ref.Kind, ref.Name); standIn.Found() {
			return standIn.Narrow(ref)
		}
	}
	source := Source{Kind: ref.Kind, Namespace: namespace, Name: ref.Name}
	var err error
	if ref.Kind == KindSecret {
		source.Data, err = library.Secret(ref.Name)
	} else {
		var text map[string]string
		text, err = library.ConfigMap(ref.Name)
		source.Data = BytesOf(text)
	}
	if err != nil {
		return source, err
	}
	return source.Narrow(ref)
}

// copySource reads what a reference into the set's namespace uses.
func (c *Content) copySource(library Library, namespace string, ref Reference) error {
	source, err := fetch(library, namespace, ref)
	switch {
	case err != nil || !source.Found():
	case ref.Override:
		c.OfOverrides = with(c.OfOverrides, ref.id(), source)
	case source.StandIn != "":
		c.Unknown = with(c.Unknown, ref.id(), source)
	case ref.Kind == KindSecret:
		c.Secrets = with(c.Secrets, ref.Name, joined[[]byte](c.Secrets[ref.Name], source.Data))
	default:
		c.ConfigMaps = with(c.ConfigMaps, ref.Name, joined[string](c.ConfigMaps[ref.Name], source.Data))
	}
	return err
}

func with[T any](all map[string]T, key string, value T) map[string]T {
	if all == nil {
		all = map[string]T{}
	}
	all[key] = value
	return all
}

func joined[T string | []byte](into map[string]T, data map[string][]byte) map[string]T {
	if into == nil {
		into = map[string]T{}
	}
	for key, value := range data {
		into[key] = T(value)
	}
	return into
}

// Source returns what the revision, or the cluster's own data that it has been given, holds for a reference.
func (r *Revision) Source(ref Reference) Source {
	switch {
	case ref.Own && r.Own != nil:
		return r.Own.OfCluster[ref.id()]
	case ref.Own:
		return Source{}
	case ref.Override:
		return r.OfOverrides[ref.id()]
	}
	source := Source{Kind: ref.Kind, Namespace: r.Namespace, Name: ref.Name, Data: r.Secrets[ref.Name]}
	if standIn, unknown := r.Unknown[ref.id()]; unknown {
		return standIn
	} else if ref.Kind == KindConfigMap {
		source.Data = BytesOf(r.ConfigMaps[ref.Name])
	}
	if _, hasKey := source.Data[ref.Key]; ref.Key != "" && !hasKey {
		source.Data = nil
	}
	return source
}

// loose lists the sources that are not in ConfigMaps or Secrets.
func (r *Revision) loose() []Source {
	all := slices.AppendSeq(slices.Collect(maps.Values(r.OfOverrides)), maps.Values(r.Unknown))
	if r.Own != nil {
		all = slices.AppendSeq(all, maps.Values(r.Own.OfCluster))
	}
	return all
}

// SecretData lists the keys of every Secret that the revision holds.
func (r *Revision) SecretData() []map[string][]byte {
	all := slices.Collect(maps.Values(r.Secrets))
	for _, source := range r.loose() {
		if source.Kind == KindSecret && source.StandIn == "" {
			all = append(all, source.Data)
		}
	}
	return all
}

// StandIns lists the sources whose content is known only live, in no order.
func (r *Revision) StandIns() []Source {
	return slices.DeleteFunc(r.loose(), func(source Source) bool { return source.StandIn == "" })
}

// StandInsAt is StandIns without what only other clusters' overrides read, in order.
func (r *Revision) StandInsAt(target v1alpha1.Target) []Source {
	narrowed := *r
	narrowed.OfOverrides = nil
	for _, ref := range r.ValuesFrom(target) {
		if ref.Override && !ref.Own {
			narrowed.OfOverrides = with(narrowed.OfOverrides, ref.id(), r.Source(ref))
		}
	}
	return slices.SortedFunc(slices.Values(narrowed.StandIns()), func(a, b Source) int { return cmp.Compare(a.String(), b.String()) })
}

func (ref Reference) id() string { return ref.Kind + "/" + ref.Name + "/" + ref.Key }

// ValuesReference is what a valuesFrom item reads.
func ValuesReference(from v1alpha1.ValuesSource, field string) Reference {
	ref := referenceTo(from.ConfigMap, from.Secret, from.ClusterConfigMap, from.ClusterSecret)
	ref.Key, ref.Field, ref.Optional, ref.Path, ref.Replaceable = ValuesKey(from), field, from.Optional, from.Path, from.Replaceable
	return ref
}

// ManifestReference is what a source of manifests reads. It has no Name if that is text or a URL.
func ManifestReference(from v1alpha1.ManifestSource) Reference {
	return referenceTo(from.ConfigMap, from.Secret, from.ClusterConfigMap, from.ClusterSecret)
}

func referenceTo(configMap, secret, clusterConfigMap, clusterSecret string) Reference {
	ref := Reference{Kind: KindConfigMap, Name: cmp.Or(configMap, secret, clusterConfigMap, clusterSecret), Own: clusterConfigMap+clusterSecret != ""}
	if secret+clusterSecret != "" {
		ref.Kind = KindSecret
	}
	return ref
}
