// Command tools fetches and builds what the lab needs, so that no test spends its time limit on that.
// It prints each program's path as NAME=path.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/fitout-dev/fitout/e2e/lab/tools"
)

func main() {
	fleet := flag.Bool("fleet", false, "also build Fleet, unless FLEET_DIR supplies it")
	capi := flag.Bool("capi", false, "also build Cluster API's manager and clusterctl")
	operators := flag.Bool("operators", false, "also build the operators of Calico and OLM")
	flag.Parse()
	if flag.NArg() > 0 {
		flag.Usage()
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := fetch(ctx, *fleet, *capi)
	if err == nil && *operators {
		_, err = tools.FindOperators(ctx, os.Stderr)
	}
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "lab:", err)
		os.Exit(1)
	}
}

func fetch(ctx context.Context, withFleet, withCAPI bool) error {
	kube, err := tools.FindKubernetes(ctx, os.Stderr)
	if err != nil {
		return err
	}
	for _, gap := range kube.Gaps() {
		fmt.Fprintln(os.Stderr, "lab:", gap)
	}
	fmt.Printf("KUBECTL=%s\nHELM=%s\n", kube.Kubectl, kube.Helm)
	if _, err := tools.PinnedFleetCRDs(ctx); err != nil {
		return err
	}
	if _, err := tools.CAPIConfig(ctx); err != nil {
		return err
	}
	if withFleet {
		fleet, err := tools.FindFleet(ctx, os.Stderr)
		if err != nil {
			return err
		}
		fmt.Printf("FLEETCLI=%s\n", fleet.CLI)
	}
	if withCAPI {
		capi, err := tools.FindCAPI(ctx, os.Stderr)
		if err != nil {
			return err
		}
		fmt.Printf("CLUSTERCTL=%s\n", capi.Clusterctl)
	}
	return nil
}
