package revision

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/digest"
	"github.com/fitout-dev/fitout/internal/core/seq"
)

// valuesReferences lists the valuesFrom items of an Addon, an entry and its overrides, weakest first.
func valuesReferences(ofAddon []v1alpha1.ValuesSource, entry v1alpha1.Entry) []Reference {
	var refs []Reference
	add := func(field string, items []v1alpha1.ValuesSource, override bool) {
		for i, from := range items {
			ref := ValuesReference(from, fmt.Sprintf("%s[%d]", field, i))
			ref.Override = override
			refs = append(refs, ref)
		}
	}
	add("the Addon's valuesFrom", ofAddon, false)
	add("valuesFrom", entry.ValuesFrom, false)
	for i, override := range entry.Overrides {
		add(fmt.Sprintf("overrides[%d].valuesFrom", i), override.ValuesFrom, true)
	}
	return refs
}

// ValuesFrom lists the valuesFrom items that apply at a target, weakest first.
func (r *Revision) ValuesFrom(target v1alpha1.Target) []Reference {
	refs := valuesReferences(r.Addon.ValuesFrom, v1alpha1.Entry{ValuesFrom: r.Entry.ValuesFrom})
	for _, from := range Unpinned(target.ValuesFrom) {
		ref := ValuesReference(from, "an override's valuesFrom")
		ref.Override = true
		refs = append(refs, ref)
	}
	return withoutReplaced(refs)
}

// withoutReplaced drops the items that later ones replace. An object's optional keys go with its required ones, so that it is not read at all.
func withoutReplaced(refs []Reference) []Reference {
	var kept, gone []Reference
	for i, ref := range refs {
		if ref.Replaceable && slices.ContainsFunc(refs[i+1:], func(later Reference) bool { return later.Path == ref.Path && !later.Optional }) {
			gone = append(gone, ref)
		} else {
			kept = append(kept, ref)
		}
	}
	return seq.Filter(kept, func(ref Reference) bool {
		needs := func(other Reference) bool {
			return other.Own && other.Kind == ref.Kind && other.Name == ref.Name && !other.Optional
		}
		return !ref.Replaceable || slices.ContainsFunc(kept, needs) || !slices.ContainsFunc(gone, needs)
	})
}

// pin is an override's valuesFrom item as a target records it. The revision's base name leaves out what that reads,
// so that a change of it reaches only the clusters that the override matches.
type pin struct {
	v1alpha1.ValuesSource
	Digest string `json:"digest,omitempty"`
}

func (r *Revision) pinOverrides() {
	r.pins = map[v1alpha1.ValuesSource]string{}
	for _, override := range r.Entry.Overrides {
		for _, from := range override.ValuesFrom {
			pinned := pin{ValuesSource: from}
			if ref := ValuesReference(from, ""); !ref.Own {
				source := r.OfOverrides[ref.id()]
				pinned.Digest = digest.Of(20, r.seed, fmt.Sprint(source.Found()), string(source.Data[ref.Key]))
			}
			encoded, _ := json.Marshal(pinned) // strings always encode
			r.pins[from] = string(encoded)
		}
	}
}

// Pinned returns items of the revision's overrides as a target records them.
func (r *Revision) Pinned(items []v1alpha1.ValuesSource) (pins []string) {
	for _, from := range items {
		pins = append(pins, r.pins[from])
	}
	return pins
}

// Unpinned returns the items that a target records.
func Unpinned(pins []string) []v1alpha1.ValuesSource {
	return seq.Map(pins, func(text string) (from v1alpha1.ValuesSource) {
		_ = json.Unmarshal([]byte(text), &from) // no revision Serves a damaged one
		return from
	})
}

// Serves reports whether a target renders the same from this revision as from the one that it names.
func (r *Revision) Serves(target v1alpha1.Target) bool {
	return Base(r.Name) == Base(target.Revision) && slices.Equal(r.Pinned(Unpinned(target.ValuesFrom)), target.ValuesFrom)
}

var listIndex = regexp.MustCompile(`\[[0-9]+\]`)

// SplitPath returns the keys of a valuesFrom item's path. A dot within a key is written \.
func SplitPath(path string) ([]string, error) {
	keys := strings.Split(strings.ReplaceAll(path, `\.`, "\x00"), ".")
	switch {
	case slices.Contains(keys, ""):
		return nil, errors.New(`path has an empty key; write it as auth.token, with \. for a dot within a key`)
	case listIndex.MatchString(path):
		return nil, errors.New("path cannot lead into a list; leave it out, and put the whole list in the key as YAML")
	}
	return seq.Map(keys, func(key string) string { return strings.ReplaceAll(key, "\x00", ".") }), nil
}

func (c *Content) checkPaths() error {
	var errs []error
	for _, ref := range valuesReferences(c.Addon.ValuesFrom, c.Entry) {
		if _, err := SplitPath(ref.Path); ref.Path != "" && err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", ref.Field, err))
		}
	}
	return errors.Join(errs...)
}
