package workload

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fitout-dev/fitout/internal/core/inventory"
)

const (
	// manyCRDs is from how many on one list of names is cheaper than a request for each.
	manyCRDs = 5
	// mostCRDs bounds what the API server has to go through for that list.
	mostCRDs = 200
)

// GetAll reads objects in parallel. One that does not exist is nil in its place.
// Half of a CNI's objects are CRDs, and a new cluster has few, so those are first looked for in one list.
func (c *Client) GetAll(ctx context.Context, refs []inventory.Ref) ([]*unstructured.Unstructured, error) {
	objects := make([]*unstructured.Unstructured, len(refs))
	var present sets.Set[string]
	if crds := slices.DeleteFunc(slices.Clone(refs), func(ref inventory.Ref) bool { return !ref.IsCRD() }); len(crds) >= manyCRDs {
		var err error
		if present, err = c.crdNames(ctx, mostCRDs); err != nil {
			return objects, err
		}
	}
	return objects, each(len(refs), func(i int) (err error) {
		if present == nil || !refs[i].IsCRD() || present.Has(refs[i].Name) {
			objects[i], err = c.Get(ctx, refs[i])
		}
		return err
	})
}

// crdNames names all the cluster's CRDs, or returns nil if they cannot be had in one list of that length.
// It asks for a table, because even a CRD's metadata can hold a copy of its schema.
func (c *Client) crdNames(ctx context.Context, limit int) (sets.Set[string], error) {
	body, err := c.rest.Get().AbsPath("/apis/apiextensions.k8s.io/v1/customresourcedefinitions").
		Param("limit", strconv.Itoa(limit)).Param("includeObject", string(metav1.IncludeNone)).
		SetHeader("Accept", "application/json;as=Table;g=meta.k8s.io;v=v1").Do(ctx).Raw()
	if err = c.check(ctx, err); errors.As(err, &UnreachableError{}) {
		return nil, err
	}
	var table metav1.Table
	whole := err == nil && json.Unmarshal(body, &table) == nil && table.Kind == "Table" && table.Continue == ""
	column := slices.IndexFunc(table.ColumnDefinitions, func(c metav1.TableColumnDefinition) bool { return c.Format == "name" })
	if !whole || column < 0 {
		return nil, nil
	}
	names := sets.New[string]()
	for _, row := range table.Rows {
		if column >= len(row.Cells) {
			return nil, nil
		}
		name, _ := row.Cells[column].(string)
		names.Insert(name)
	}
	return names, nil
}
