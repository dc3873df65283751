// Command demo delivers examples/aws-kubeadm through real Fleet in the lab, and shows the result. "make demo" runs it.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/fitout-dev/fitout/e2e/lab"
	"github.com/fitout-dev/fitout/e2e/lab/process"
	"github.com/fitout-dev/fitout/e2e/lab/tools"
)

const exitInterrupted = 130

type options struct {
	fitout, mirror string
	keep           bool
}

// demo is one run.
type demo struct {
	options
	out, progress io.Writer
	began         time.Time
	// root is the checkout, and scratch a folder that is removed at the end.
	root, scratch string

	lab      *lab.Lab
	manager  *process.Process
	workload *lab.Workload
	// webView is its address, once it is served.
	webView string
}

func main() {
	var o options
	flag.StringVar(&o.fitout, "fitout", "bin/fitout", "the fitout program")
	flag.StringVar(&o.mirror, "mirror", "", "a folder of upstream charts and manifests (default: download them)")
	flag.BoolVar(&o.keep, "keep", false, "leave the lab up until Ctrl-C")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	err := run(ctx, o, os.Stdout, os.Stderr)
	interrupted := ctx.Err() != nil
	stop()
	switch {
	case err != nil && interrupted:
		fmt.Fprintln(os.Stderr, "Interrupted. The lab is stopped.")
		os.Exit(exitInterrupted)
	case err != nil:
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, o options, out, progress io.Writer) (err error) {
	d := &demo{options: o, out: out, progress: progress, began: time.Now()}
	if d.root, err = tools.Root(); err != nil {
		return err
	}
	if d.scratch, err = os.MkdirTemp("", "fitout-demo-"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(d.scratch)) }()

	server, err := d.serveArtefacts()
	if err != nil {
		return err
	}
	defer server.Close()
	example, err := d.prepareExample(ctx, server.URL)
	if err != nil {
		return err
	}
	if d.lab, err = lab.Start(ctx, lab.Options{Progress: progress, CRDs: providerCRDs()}); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, d.lab.Stop()) }()

	err = d.deliver(ctx, example, server.URL)
	if err == nil {
		err = d.report(ctx, example)
	}
	if err == nil && d.keep {
		err = d.serveFleet(ctx, example, server.URL)
	}
	if err != nil && ctx.Err() == nil {
		d.lab.PrintLogs(progress, 10)
	}
	d.finish(ctx)
	return err
}

// finish waits for Ctrl-C if the lab is to be kept, also after a failure, which can then be looked into.
func (d *demo) finish(ctx context.Context) {
	if ctx.Err() != nil {
		return
	}
	if !d.keep {
		fmt.Fprintln(d.progress, "\nStopping the lab. To look around first, and see a small fleet in the web view: make demo KEEP=1")
		return
	}
	kubectl := d.lab.Kubernetes.Kubectl
	if kubectl == "" {
		kubectl = "kubectl"
	}
	fmt.Fprintf(d.out, "\nThe lab stays up until Ctrl-C, with its logs in %s. In another terminal:\n", d.lab.Dir)
	fmt.Fprintf(d.out, "  %s --kubeconfig %s get addonsets,clusteraddons -A\n", kubectl, d.lab.Management.Kubeconfig)
	if d.workload != nil {
		fmt.Fprintf(d.out, "  %s --kubeconfig %s get deployments,daemonsets -A\n", kubectl, d.workload.Kubeconfig)
	}
	if d.webView != "" {
		fmt.Fprintf(d.out, "\nThe web view has a rollout under way, and %s in trouble:\n  %s\n", troubled, d.webView)
	}
	<-ctx.Done()
}

func (d *demo) say(format string, args ...any) {
	fmt.Fprintf(d.progress, "%4.0fs %s\n", time.Since(d.began).Seconds(), fmt.Sprintf(format, args...))
}

func (d *demo) path(elem ...string) string {
	return filepath.Join(append([]string{d.root}, elem...)...)
}
