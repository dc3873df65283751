package process

import (
	"os"
	"syscall"
)

// attributes has the kernel kill the child with its parent. The child gets a process group
// of its own, so that Ctrl-C reaches the parent alone and the shutdown stays orderly.
func attributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true}
}

// signal reaches the child and its own children. It fails only if they are gone already.
func signal(child *os.Process, sig syscall.Signal) { _ = syscall.Kill(-child.Pid, sig) }
