package engine

import (
	"context"
	"encoding/gob"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/url"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// shrinkAfter is how long a worker waits for a request before it gives its garbage back to the system.
const shrinkAfter = 5 * time.Second

// ServeIfChild serves a Sandbox and exits, if a Sandbox started this process. Otherwise it does nothing.
// It must be the first call in main or TestMain.
func ServeIfChild() {
	if len(os.Args) != 2 || os.Args[1] != childFlag {
		return
	}
	stderr := os.Stderr // serve replaces it
	fmt.Fprintln(stderr, serve(os.Stdin, os.Stdout))
	os.Exit(1)
}

// serve returns only on a fault.
func serve(in io.Reader, out io.Writer) error {
	decoder, encoder := gob.NewDecoder(in), gob.NewEncoder(out)
	var limits Limits
	if err := decoder.Decode(&limits); err != nil {
		return fmt.Errorf("read the limits: %w", err)
	}
	requests := make(chan request)
	go receive(decoder, requests)
	if err := confine(limits.MemoryBytes); err != nil {
		return err
	}
	engine := newLocal(limits.OutputBytes)
	var answer response
	for {
		if err := encoder.Encode(answer); err != nil {
			return fmt.Errorf("answer: %w", err)
		}
		idle := time.AfterFunc(shrinkAfter, debug.FreeOSMemory)
		next, done := <-requests, make(chan struct{})
		idle.Stop()
		go watchMemory(limits.MemoryBytes, done)
		var err error
		if answer, err = engine.run(context.Background(), "", next); err != nil {
			answer = failed(err)
		}
		close(done)
	}
}

// receive keeps reading while a request runs. The pipe closes when the parent ends, however it ends, and then so does the worker.
func receive(decoder *gob.Decoder, requests chan<- request) {
	for {
		var next request
		if decoder.Decode(&next) != nil {
			os.Exit(0)
		}
		requests <- next
	}
}

func confine(memoryBytes int64) error {
	// Libraries print warnings, some with values in them. A crash report from Go's runtime still reaches the parent.
	discard, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	os.Stdout, os.Stderr = discard, discard
	log.SetOutput(io.Discard)
	// Ctrl-C reaches the whole process group, and it is for the parent to decide what stops.
	signal.Ignore(os.Interrupt)
	// If checkKustomizations misses a remote reference, this stops the download. With no PATH, git cannot run either.
	http.DefaultTransport = &http.Transport{Proxy: func(*http.Request) (*url.URL, error) { return nil, http.ErrNotSupported }}

	runtime.GOMAXPROCS(min(2, runtime.GOMAXPROCS(0)))
	debug.SetMemoryLimit(memoryBytes / 4 * 3)
	debug.SetMaxStack(int(memoryBytes / 2))
	return named("limit memory", limitAddressSpace(memoryBytes))
}

// watchMemory ends the process when it is over the limit. It works on every system, but only between allocations.
func watchMemory(limit int64, done <-chan struct{}) {
	samples := []metrics.Sample{
		{Name: "/memory/classes/total:bytes"},
		{Name: "/memory/classes/heap/released:bytes"},
		{Name: "/memory/classes/heap/free:bytes"},
	}
	ticker := time.NewTicker(10 * time.Millisecond)
	defer ticker.Stop()
	for {
		select {
		case <-done:
			return
		case <-ticker.C:
			metrics.Read(samples)
			if samples[0].Value.Uint64()-samples[1].Value.Uint64()-samples[2].Value.Uint64() > uint64(limit) {
				os.Exit(exitOutOfMemory)
			}
		}
	}
}
