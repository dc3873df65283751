package process

import (
	"fmt"
	"time"

	"github.com/prometheus/procfs"
)

// ticksPerSecond is the unit of the times in /proc.
const ticksPerSecond = 100

// Usage is what processes and their children have used. It can be read on Linux only.
type Usage struct {
	// CPU is user and system time.
	CPU time.Duration
	// Memory is the proportional set size in bytes, which counts a shared page once.
	Memory uint64
}

// UsageOf adds up the latest start of each process, with its children.
func UsageOf(processes ...*Process) (Usage, error) {
	roots := map[int]bool{}
	for _, p := range processes {
		if !p.Running() {
			return Usage{}, fmt.Errorf("measure %s: it does not run", p.Name)
		}
		roots[p.PID()] = true
	}
	all, err := procfs.AllProcs()
	if err != nil {
		return Usage{}, fmt.Errorf("measure processes: %w; this needs Linux", err)
	}
	var usage Usage
	for _, proc := range all {
		stat, err := proc.Stat()
		if err != nil || !roots[stat.PID] && !roots[stat.PPID] {
			continue // one that has just ended counts among its parent's waited-for children
		}
		usage.CPU += time.Duration(int(stat.UTime+stat.STime)+stat.CUTime+stat.CSTime) * time.Second / ticksPerSecond
		if memory, err := proc.ProcSMapsRollup(); err == nil {
			usage.Memory += memory.Pss
		}
	}
	return usage, nil
}
