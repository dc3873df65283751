package engine

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"sync"
	"testing"
	"time"
)

const endless = `{{ range 100000000000 }}{{ range 100000000000 }}{{ end }}{{ end }}`

func TestMain(m *testing.M) {
	ServeIfChild()
	os.Exit(m.Run())
}

func newTestSandbox(t testing.TB, limits Limits) *Sandbox {
	sandbox := NewSandbox(limits)
	t.Cleanup(sandbox.Close)
	return sandbox
}

func bothEngines(t *testing.T) map[string]Engine {
	return map[string]Engine{"local": Local(), "sandbox": newTestSandbox(t, Limits{})}
}

func wantWorking(t *testing.T, sandbox *Sandbox) {
	t.Helper()
	if got, err := sandbox.YAML(t.Context(), "t", "a: {{ .S }}", []byte(sampleData)); err != nil || string(got) != "{\"a\":\"1.10\"}\n" {
		t.Fatalf("got %q, %v", got, err)
	}
}

func TestSandboxRecoversFromEachLimit(t *testing.T) {
	small := Limits{MemoryBytes: 64 << 20, OutputBytes: 1 << 20, Workers: 1, Timeout: time.Minute}
	for name, c := range map[string]struct {
		limits     Limits
		text, want string
	}{
		"endless loop":   {Limits{Timeout: time.Second}, endless, "time limit of 1s"},
		"one allocation": {small, `{{ repeat 1000000000 "x" | len }}`, "memory limit of 64 MiB"},
		"growing list":   {small, `{{ until 100000000 | len }}`, "memory limit of 64 MiB"},
		"cyclic value":   {small, `{{ $d := dict }}{{ set $d "a" $d }}`, "memory limit of 64 MiB"},
		"output":         {small, `{{ repeat 2000000 "x" }}`, "limit of 1 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			sandbox := newTestSandbox(t, c.limits)
			_, err := sandbox.Text(t.Context(), "skip", c.text, nil)
			if wantError(t, err, "skip: ", c.want); !errors.Is(err, ErrLimit) {
				t.Errorf("%v is not ErrLimit", err)
			}
			wantWorking(t, sandbox)
		})
	}
}

func TestGarbageDoesNotCountAsMemory(t *testing.T) {
	sandbox := newTestSandbox(t, Limits{MemoryBytes: 128 << 20, Timeout: time.Minute})
	if _, err := sandbox.Text(t.Context(), "t", `{{ range 200 }}{{ repeat 4000000 "x" | len }}{{ end }}`, nil); err != nil {
		t.Error(err)
	}
}

func TestSandboxReusesABoundedPool(t *testing.T) {
	sandbox := newTestSandbox(t, Limits{Workers: 2})
	var group sync.WaitGroup
	for i := range 50 {
		group.Go(func() {
			if got, err := sandbox.Text(t.Context(), "t", "{{ .I }}", fmt.Appendf(nil, `{"I": %d}`, i)); err != nil || got != fmt.Sprint(i) {
				t.Errorf("request %d: got %q, %v", i, got, err)
			}
		})
	}
	group.Wait()
	if n := len(sandbox.idle); n < 1 || n > 2 {
		t.Fatalf("%d workers, want 1 or 2", n)
	}
	first := sandbox.idle[0].command
	if runtime.GOOS == "linux" {
		if environment, err := os.ReadFile(fmt.Sprintf("/proc/%d/environ", first.Process.Pid)); err != nil || len(environment) > 0 {
			t.Errorf("the worker has %d bytes of environment, %v", len(environment), err)
		}
	}
	sandbox.Close()
	if first.ProcessState == nil {
		t.Error("Close left a worker running")
	}
	if _, err := sandbox.Text(t.Context(), "t", "", nil); !errors.Is(err, errClosed) {
		t.Errorf("error %v after Close", err)
	}
}

func TestSandboxGrowsOnlyForASlowRequest(t *testing.T) {
	sandbox := newTestSandbox(t, Limits{Workers: 4, Usual: 1, Timeout: time.Minute})
	var group sync.WaitGroup
	for range 20 {
		group.Go(func() { wantWorking(t, sandbox) })
	}
	group.Wait()
	if n := len(sandbox.idle); n != 1 {
		t.Fatalf("%d workers are kept, want 1", n)
	}

	ctx, cancel := context.WithCancel(t.Context())
	group.Go(func() {
		if _, err := sandbox.Text(ctx, "t", endless, nil); !errors.Is(err, context.Canceled) {
			t.Errorf("the endless template ended with %v before the other request was served", err)
		}
	})
	awaitUsers(sandbox, line{name: "process", size: 4}, 1)
	wantWorking(t, sandbox)
	cancel()
	group.Wait()
}

func TestSandboxSurvivesCancellationAndALostWorker(t *testing.T) {
	sandbox := newTestSandbox(t, Limits{Workers: 1})
	wantWorking(t, sandbox)
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := sandbox.Text(ctx, "t", endless, nil); !errors.Is(err, context.DeadlineExceeded) || errors.Is(err, ErrLimit) {
		t.Errorf("error %v, want the caller's deadline", err)
	}
	wantWorking(t, sandbox)
	if err := sandbox.idle[0].command.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	wantWorking(t, sandbox)
}

// All that a worker sees of its parent's death is the end of its input.
func TestBusyWorkerEndsWithItsInput(t *testing.T) {
	w, err := startWorker(t.Context(), Limits{}.withDefaults())
	if err != nil {
		t.Fatal(err)
	}
	if err := errors.Join(w.encoder.Encode(request{Operation: opText, Text: endless}), w.input.Close()); err != nil {
		t.Error(err)
	}
	defer time.AfterFunc(30*time.Second, func() { _ = w.command.Process.Kill() }).Stop()
	if err := w.command.Wait(); err != nil {
		t.Errorf("the worker did not end by itself: %v", err)
	}
}
