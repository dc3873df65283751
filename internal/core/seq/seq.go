// Package seq has the two loops that package slices lacks. Each returns a new list, and nil for an empty one.
package seq

// Map returns what change makes of each item.
func Map[T, U any](items []T, change func(T) U) (changed []U) {
	for _, item := range items {
		changed = append(changed, change(item))
	}
	return changed
}

// Filter returns the items that pass a test.
func Filter[T any](items []T, test func(T) bool) (found []T) {
	for _, item := range items {
		if test(item) {
			found = append(found, item)
		}
	}
	return found
}
