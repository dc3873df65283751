package lab

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/fitout-dev/fitout/e2e/lab/process"
	"github.com/fitout-dev/fitout/internal/core/seq"
)

// waitLimit ends a wait whose context has no earlier deadline.
const waitLimit = 5 * time.Minute

// Run starts a program that Stop will end, logging to <name>.log. It gets this process's environment,
// then KUBECONFIG for the management cluster's admin, then env.
func (l *Lab) Run(name, path string, args, env []string) (*process.Process, error) {
	env = slices.Concat(os.Environ(), []string{"KUBECONFIG=" + l.Management.Kubeconfig}, env)
	return l.spawn(name, path, args, env)
}

func (l *Lab) spawn(name, path string, args, env []string) (*process.Process, error) {
	child, err := process.Start(process.Spec{Name: name, Path: path, Args: args, Env: env, Log: l.logPath(name)})
	if err != nil {
		return nil, err
	}
	l.onStop(child.Kill)
	return child, nil
}

// runComponent starts a process that the lab cannot do without.
func (l *Lab) runComponent(name, path string, args, env []string) (*process.Process, error) {
	child, err := l.spawn(name, path, args, append(l.cleanEnv(), env...))
	if err != nil {
		return nil, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.components = append(l.components, child)
	return child, nil
}

// cleanEnv keeps the user's kubeconfig, Helm settings and Fleet switches away from the components.
// Only what a download needs is passed on.
func (l *Lab) cleanEnv() []string {
	env := []string{"HOME=" + l.statePath(), "TMPDIR=" + l.statePath()}
	for _, name := range []string{
		"PATH", "SSL_CERT_FILE", "SSL_CERT_DIR", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy",
	} {
		if value, ok := os.LookupEnv(name); ok {
			env = append(env, name+"="+value)
		}
	}
	return env
}

// Err reports the servers and controllers that have crashed.
func (l *Lab) Err() error {
	l.mu.Lock()
	components := slices.Clone(l.components)
	l.mu.Unlock()
	return errors.Join(seq.Map(components, (*process.Process).Crashed)...)
}

// Wait calls check until it returns nil. It gives up when a component crashes, ctx ends or five minutes
// pass, and then reports check's last error.
func (l *Lab) Wait(ctx context.Context, what string, check func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, waitLimit)
	defer cancel()
	var reason error
	for pause := 50 * time.Millisecond; ; pause = min(pause+10*time.Millisecond, 500*time.Millisecond) {
		err := check(ctx)
		if err == nil {
			return nil
		}
		if reason == nil || ctx.Err() == nil {
			reason = err
		}
		if err := l.Err(); err != nil {
			return fmt.Errorf("wait for %s: %w", what, err)
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("wait for %s: %w: %w", what, ctx.Err(), reason)
		case <-l.life.Done():
			return fmt.Errorf("wait for %s: the lab has stopped", what)
		case <-time.After(pause):
		}
	}
}

func (l *Lab) logPath(name string) string { return filepath.Join(l.Dir, name+".log") }

// PrintLogs writes the last lines of every log that is not empty. Call it before Stop.
// It leaves out etcd and the API servers, whose chatter would bury the rest. Err shows the end of one that has crashed.
func (l *Lab) PrintLogs(out io.Writer, lines int) {
	entries, err := os.ReadDir(l.Dir)
	if err != nil {
		fmt.Fprintln(out, err)
	}
	for _, entry := range entries {
		if name := entry.Name(); filepath.Ext(name) != ".log" || name == "etcd.log" || strings.HasSuffix(name, "-apiserver.log") {
			continue
		}
		if tail := process.Tail(filepath.Join(l.Dir, entry.Name()), lines); tail != "" {
			fmt.Fprintf(out, "==> %s\n%s\n", entry.Name(), tail)
		}
	}
}
