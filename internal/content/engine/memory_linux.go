//go:build !race

package engine

import (
	"cmp"
	"fmt"
	"os"
	"syscall"
)

// reservationBytes allows for address space that is reserved and never used: thread stacks and allocators' arenas.
const reservationBytes = 256 << 20

// limitAddressSpace has the kernel refuse what watchMemory would see too late.
// RLIMIT_DATA would not do: it lets through a mapping that replaces a reservation, which is how Go's heap grows.
func limitAddressSpace(memoryBytes int64) error {
	usage, readErr := os.ReadFile("/proc/self/statm")
	var pages uint64
	_, scanErr := fmt.Sscan(string(usage), &pages)
	var current syscall.Rlimit
	if err := cmp.Or(readErr, scanErr, syscall.Getrlimit(syscall.RLIMIT_AS, &current)); err != nil {
		return err
	}
	limit := min(current.Cur, pages*uint64(os.Getpagesize())+uint64(memoryBytes)+reservationBytes)
	return syscall.Setrlimit(syscall.RLIMIT_AS, &syscall.Rlimit{Cur: limit, Max: limit})
}
