//go:build !linux

package process

import (
	"os"
	"syscall"
)

// attributes leaves the child in its parent's process group: with no parent-death signal,
// that is what lets Ctrl-C reach it.
func attributes() *syscall.SysProcAttr { return nil }

// signal fails only if the child is gone already.
func signal(child *os.Process, sig syscall.Signal) { _ = child.Signal(sig) }
