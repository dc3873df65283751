//go:build !race

package engine

import (
	"fmt"
	"os"
	"syscall"
)

// reservationBytes allows for address space that is reserved and never used: thread stacks and allocators' arenas.
const reservationBytes = 256 << 20

// limitAddressSpace has the kernel refuse what watchMemory would see too late.
// RLIMIT_DATA would not do: it lets through a mapping that replaces a reservation, which is how Go's heap grows.
func limitAddressSpace(memoryBytes int64) error {
	usage, err := os.ReadFile("/proc/self/statm")
	if err != nil {
		return fmt.Errorf("limit memory: %w", err)
	}
	var pages uint64
	if _, err := fmt.Sscan(string(usage), &pages); err != nil {
		return fmt.Errorf("limit memory: %w", err)
	}
	var current syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_AS, &current); err != nil {
		return fmt.Errorf("limit memory: %w", err)
	}
	limit := min(current.Cur, pages*uint64(os.Getpagesize())+uint64(memoryBytes)+reservationBytes)
	if err := syscall.Setrlimit(syscall.RLIMIT_AS, &syscall.Rlimit{Cur: limit, Max: limit}); err != nil {
		return fmt.Errorf("limit memory: %w", err)
	}
	return nil
}
