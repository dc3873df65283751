// Package process runs child processes that log to a file and do not outlive their parent.
package process

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"time"
)

const (
	stopGrace = 10 * time.Second
	tailBytes = 64 << 10
)

// Spec says what to run.
type Spec struct {
	Name string
	Path string
	Args []string
	// Env is the whole environment; nil means the parent's.
	Env []string
	// Dir is the working directory; empty means the parent's.
	Dir string
	// Log is the file that stdout and stderr are appended to.
	Log string
}

// Process is a child that can be ended and started again. It is safe for concurrent use.
type Process struct {
	Spec

	mu   sync.Mutex
	last *run
}

// run is one execution of a Process.
type run struct {
	process *os.Process
	done    chan struct{}
	err     error // readable once done is closed
	ended   bool  // by Stop or Kill
}

// Start runs spec in the background.
func Start(spec Spec) (*Process, error) {
	p := &Process{Spec: spec}
	if err := p.Restart(); err != nil {
		return nil, err
	}
	return p, nil
}

// Restart kills the process if it runs, and starts it again.
func (p *Process) Restart() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.end(syscall.SIGKILL)
	log, err := os.OpenFile(p.Log, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return fmt.Errorf("start %s: %w", p.Name, err)
	}
	cmd := exec.Command(p.Path, p.Args...)
	cmd.Env, cmd.Dir, cmd.Stdout, cmd.Stderr = p.Env, p.Dir, log, log
	cmd.SysProcAttr = attributes()

	next := &run{done: make(chan struct{})}
	started := make(chan error)
	go func() {
		// Linux sends the parent-death signal when the forking thread ends, so that thread must stay.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		next.process = cmd.Process
		started <- err
		if err == nil {
			next.err = cmd.Wait()
			close(next.done)
		}
	}()
	if err := <-started; err != nil {
		return errors.Join(fmt.Errorf("start %s: %w", p.Name, err), log.Close())
	}
	p.last = next
	return log.Close()
}

// Stop asks the process to end, kills it if it takes too long, and waits.
func (p *Process) Stop() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.end(syscall.SIGTERM)
}

// Kill ends the process with no chance to clean up, and waits.
func (p *Process) Kill() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.end(syscall.SIGKILL)
}

func (p *Process) end(first syscall.Signal) {
	if p.last == nil || p.last.exited() {
		return
	}
	p.last.ended = true
	signal(p.last.process, first)
	select {
	case <-p.last.done:
	case <-time.After(stopGrace):
		signal(p.last.process, syscall.SIGKILL)
		<-p.last.done
	}
}

func (r *run) exited() bool {
	select {
	case <-r.done:
		return true
	default:
		return false
	}
}

func (p *Process) current() *run {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.last
}

// PID is the process ID of the latest start.
func (p *Process) PID() int { return p.current().process.Pid }

// Running reports whether the process is alive.
func (p *Process) Running() bool { return !p.current().exited() }

// Done is closed when the latest start has ended.
func (p *Process) Done() <-chan struct{} { return p.current().done }

// Wait blocks until the latest start has ended, and returns its exit error.
func (p *Process) Wait() error {
	last := p.current()
	<-last.done
	return last.err
}

// Crashed returns an error, with the end of the log, if the process ended without Stop or Kill.
func (p *Process) Crashed() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.last.ended || !p.last.exited() {
		return nil
	}
	cause := p.last.err
	if cause == nil {
		cause = errors.New("exit status 0")
	}
	return fmt.Errorf("%s ended by itself: %w; its log ends:\n%s", p.Name, cause, Tail(p.Log, 10))
}

// Tail returns the last lines of a log file, or why it cannot be read.
func Tail(path string, lines int) string {
	file, err := os.Open(path)
	if err != nil {
		return err.Error()
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return err.Error()
	}
	text, err := io.ReadAll(io.NewSectionReader(file, max(0, info.Size()-tailBytes), tailBytes))
	if err != nil {
		return err.Error()
	}
	all := strings.Split(strings.TrimRight(string(text), "\n"), "\n")
	return strings.Join(all[max(0, len(all)-lines):], "\n")
}
