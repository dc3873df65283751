package fleet

import (
	"crypto/sha256"
	"encoding/json"
	"reflect"
	"slices"
	"strings"

	jsonv2 "github.com/go-json-experiment/json"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fitout-dev/fitout/api/v1alpha1"
)

// section is a map in a Fleet Cluster whose keys fitout shares with other field managers.
type section uint8

const (
	inLabels section = iota
	inAnnotations
	inSpec
	inValues
)

func (s section) path() []string {
	return [][]string{{"metadata", "labels"}, {"metadata", "annotations"}, {"spec"}, {"spec", "templateValues"}}[s]
}

// field is one key of a section.
type field struct {
	section section
	key     string
}

func (f field) path() []string { return append(f.section.path(), f.key) }

// reserved says that the field has fitout's prefix, so fitout writes it even if another manager has.
func (f field) reserved() bool {
	return f.section <= inAnnotations && strings.HasPrefix(f.key, v1alpha1.Prefix)
}

// tracked says that fitout may write the field, and so must know who owns it.
func (f field) tracked() bool {
	switch f.section {
	case inAnnotations:
		return f.reserved()
	case inSpec:
		return f.key != "templateValues"
	case inValues:
		return f.key == ValuesCluster || f.key == ValuesControlPlane || f.key == ValuesInfrastructure
	}
	return true
}

// fieldState is who wrote a field, and a hash of its value.
type fieldState struct {
	mine, theirs bool
	// contested says that fitout still owns something in it that another manager owns too.
	contested bool
	sum       [sha256.Size]byte
}

// ownership is what is needed to tell, without the object, whether a write would change it.
type ownership struct {
	states map[field]fieldState
	// theirValues says that another manager provides the template values. fitout then updates none of them:
	// that manager may replace the whole map, and the two would overwrite each other without end.
	theirValues bool
}

// yields reports whether fitout leaves a field to another manager.
func (o ownership) yields(f field) bool {
	if f.section == inValues {
		return o.theirValues
	}
	return o.states[f].theirs && !f.reserved()
}

func ownershipOf(object *liveCluster) ownership {
	mine, theirs, caapf := managersOf(object)
	// CAAPF applies without force, so its write would fail on template values that fitout owns.
	result := ownership{states: map[field]fieldState{}, theirValues: caapf}
	for _, s := range []section{inLabels, inAnnotations, inSpec, inValues} {
		myPart, theirPart := mine.at(s.path()...), theirs.at(s.path()...)
		for key, value := range object.section(s) {
			f := field{s, key}
			if !f.tracked() {
				continue
			}
			my, their := myPart.at(key), theirPart.at(key)
			state := fieldState{mine: len(my) > 0, theirs: len(their) > 0 || len(my) == 0}
			if state.mine {
				state.sum = sumOf(value)
				state.contested = state.theirs && (s != inValues || !reflect.DeepEqual(my.alone(value, their), my.alone(value, nil)))
			}
			result.states[f] = state
			result.theirValues = result.theirValues || s == inValues && state.theirs
		}
	}
	return result
}

// section returns the keys and values of one section.
func (c *liveCluster) section(s section) map[string]any {
	switch s {
	case inSpec:
		return c.Spec
	case inValues:
		values, _ := c.Spec["templateValues"].(map[string]any)
		return values
	}
	values := map[string]any{}
	for key, value := range []map[string]string{inLabels: c.Labels, inAnnotations: c.Annotations}[s] {
		values[key] = value
	}
	return values
}

func sumOf(value any) [sha256.Size]byte {
	text, _ := json.Marshal(value) // values come from JSON
	return sha256.Sum256(text)
}

// claims holds, for each of some field managers, its part of managedFields under one path.
type claims []map[string]any

func managersOf(object *liveCluster) (mine, theirs claims, caapf bool) {
	for _, entry := range object.ManagedFields {
		caapf = caapf || entry.Manager == caapfFieldManager
		if entry.FieldsV1 == nil || entry.Subresource == "status" {
			continue
		}
		var set map[string]any
		_ = jsonv2.UnmarshalRead(entry.FieldsV1.GetRawReader(), &set) // the API server wrote it
		if entry.Manager == FieldManager && entry.Operation == metav1.ManagedFieldsOperationApply {
			mine = append(mine, set)
		} else {
			theirs = append(theirs, set)
		}
	}
	return mine, theirs, caapf
}

// at keeps the managers that own something at or under the path.
func (c claims) at(path ...string) claims {
	for _, key := range path {
		var below claims
		for _, set := range c {
			if child, ok := set["f:"+key].(map[string]any); ok {
				below = append(below, child)
			}
		}
		c = below
	}
	return c
}

// alone returns the part of a template value that c owns and the others do not, or nil.
func (c claims) alone(value any, others claims) any {
	object, isMap := value.(map[string]any)
	if !isMap || !slices.ContainsFunc(c, func(set map[string]any) bool { return len(set) > 0 }) {
		if len(c) == 0 || len(others) > 0 {
			return nil
		}
		return value
	}
	kept := map[string]any{}
	for key, child := range object {
		if part := c.at(key).alone(child, others.at(key)); part != nil {
			kept[key] = part
		}
	}
	if len(kept) == 0 {
		return nil
	}
	return kept
}
