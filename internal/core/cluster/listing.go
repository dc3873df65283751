package cluster

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// Mistakes are those in the Cluster itself, whether or not they affect an add-on.
func (v View) Mistakes() []string {
	mistakes := slices.Clone(v.Warnings)
	for _, fact := range []string{"Facts.PodCIDRs", "Facts.ServiceCIDRs"} {
		if why := v.Unknown[fact]; why != "" && !slices.Contains(mistakes, why) {
			mistakes = append(mistakes, why)
		}
	}
	return mistakes
}

// Fact is one of the Facts as text.
type Fact struct {
	Name string
	// Values has a line for each item of a list. It is empty for a fact that is false, empty or not known.
	Values []string
	// Unknown says why it is not known.
	Unknown string
}

// ListFacts keeps the order of their fields.
func (v View) ListFacts() (facts []Fact) {
	for field, value := range reflect.ValueOf(v.Facts).Fields() {
		facts = append(facts, Fact{Name: field.Name, Values: lines(value), Unknown: v.Unknown["Facts."+field.Name]})
	}
	return facts
}

func lines(value reflect.Value) (all []string) {
	switch {
	case value.IsZero():
	case value.Kind() == reflect.Slice:
		for _, item := range value.Seq2() {
			all = append(all, lines(item)...)
		}
	case value.Kind() == reflect.Struct:
		for field, part := range value.Fields() {
			if !part.IsZero() {
				all = append(all, fmt.Sprintf("%s: %v", field.Name, part))
			}
		}
		return []string{strings.Join(all, ", ")}
	default:
		all = []string{fmt.Sprint(value)}
	}
	return all
}
