//go:build !linux || race

package engine

// limitAddressSpace leaves the limit to watchMemory. The race detector needs several times the heap in address space.
func limitAddressSpace(int64) error { return nil }
