package engine

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"time"
)

const startTimeout = time.Minute

var outOfMemory = regexp.MustCompile(`out of memory|cannot allocate memory|stack overflow|pthread_create failed|failed to create new OS thread`)

// worker is the parent's end of one child process.
type worker struct {
	command *exec.Cmd
	input   io.Closer
	encoder *gob.Encoder
	decoder *gob.Decoder
	stderr  firstBytes
	stopped sync.Once
	limits  Limits
}

func startWorker(ctx context.Context, limits Limits) (*worker, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	w := &worker{command: exec.Command(self, childFlag), limits: limits}
	w.command.Env, w.command.Stderr = []string{}, &w.stderr
	in, err := w.command.StdinPipe()
	if err != nil {
		return nil, err
	}
	out, err := w.command.StdoutPipe()
	if err != nil {
		return nil, errors.Join(err, in.Close())
	}
	if err := w.command.Start(); err != nil {
		return nil, err
	}
	w.input, w.encoder, w.decoder = in, gob.NewEncoder(in), gob.NewDecoder(out)
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	if _, err := w.exchange(ctx, limits); err != nil {
		return nil, err
	}
	return w, nil
}

// do runs a request. After an error the worker is gone; the content's own errors are in the response.
func (w *worker) do(ctx context.Context, next request) (response, error) {
	tooSlow := limitError(fmt.Sprintf("stopped at the time limit of %s; look for a loop that is endless or very long", w.limits.Timeout))
	ctx, cancel := context.WithTimeoutCause(ctx, w.limits.Timeout, tooSlow)
	defer cancel()
	lean := next
	lean.Chart.Archive = nil
	answer, err := w.exchange(ctx, lean)
	if err == nil && answer.NeedsArchive && len(next.Chart.Archive) > 0 {
		return w.exchange(ctx, next)
	}
	return answer, err
}

func (w *worker) exchange(ctx context.Context, message any) (response, error) {
	keepAlive := context.AfterFunc(ctx, w.stop)
	var answer response
	err := w.encoder.Encode(message)
	if err == nil {
		err = w.decoder.Decode(&answer)
	}
	if !keepAlive() {
		w.stop()
		return response{}, context.Cause(ctx)
	}
	if err != nil {
		w.stop()
		return response{}, w.causeOfDeath()
	}
	return answer, nil
}

// stop kills the process and waits until it is gone.
func (w *worker) stop() {
	w.stopped.Do(func() {
		// These fail for a process that has died, and causeOfDeath reports that.
		_ = w.command.Process.Kill()
		_ = w.input.Close()
		_ = w.command.Wait()
	})
}

// crash is the death of a worker that the parent did not ask for.
type crash struct{ error }

func (c crash) Unwrap() error { return c.error }

func (w *worker) causeOfDeath() error {
	if w.command.ProcessState.ExitCode() == exitOutOfMemory || outOfMemory.Match(w.stderr) {
		return crash{limitError(fmt.Sprintf("stopped at the memory limit of %s; look for a huge list or string, or endless recursion", size(w.limits.MemoryBytes)))}
	}
	firstLine, _, _ := strings.Cut(string(w.stderr), "\n")
	return crash{errors.New(strings.TrimSpace(fmt.Sprintf("the rendering process ended (%s) %s", w.command.ProcessState, firstLine)))}
}

// firstBytes keeps the start of what is written to it.
type firstBytes []byte

func (b *firstBytes) Write(p []byte) (int, error) {
	const keep = 4 << 10
	*b = append(*b, p[:min(len(p), keep-len(*b))]...)
	return len(p), nil
}
