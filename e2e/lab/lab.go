// Package lab runs etcd, API servers, Fleet and Cluster API as plain processes, and simulates
// what would need a node. docs/lab.md says which parts are real.
package lab

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/fitout-dev/fitout/e2e/lab/process"
	"github.com/fitout-dev/fitout/e2e/lab/tools"
)

// CRD is short for CustomResourceDefinition.
type CRD = apiextensionsv1.CustomResourceDefinition

// Options shape a lab. The zero value is Fleet with its chart controller, and the CRDs of Cluster API and fitout.
type Options struct {
	// Dir holds logs and kubeconfigs, and is kept. Without it a temporary folder is used and removed.
	Dir string
	// Progress gets a line for each slow step. The default is stderr.
	Progress io.Writer
	// NoHelmController leaves out the HelmApp or HelmOp controller, as Fleet 0.12's default install does.
	NoHelmController bool
	// NoFleetCleanup is for a lab with no fitout. The clean-up can delete a new cluster's namespace, which only fitout mends.
	NoFleetCleanup bool
	// PinnedFleet runs the pinned release even if FLEET_DIR is set.
	PinnedFleet bool
	// FleetShards each get controllers of their own, beside the default ones.
	FleetShards []string
	// CAPIManager runs Cluster API's manager, with its webhooks and its ClusterResourceSet controller.
	CAPIManager bool
	// NoFitoutCRDs leaves fitout's CRDs for its chart to install.
	NoFitoutCRDs bool
	// CRDs are installed before any controller starts. The garbage collector takes up to 30 s to notice later ones.
	CRDs []*CRD
	// Bare starts only the management API server, with CRDs and no controller.
	Bare bool
}

// Lab is a management cluster and any number of workload clusters.
type Lab struct {
	// Management is the API server that Fleet, Cluster API and fitout use.
	Management *Server
	// Dir holds logs and kubeconfigs.
	Dir string
	// Kubernetes holds the paths of kubectl, helm and the servers.
	Kubernetes tools.Kubernetes
	// Fleet holds the paths of Fleet's programs.
	Fleet tools.Fleet
	// FleetProcesses are Fleet's controllers, by name.
	FleetProcesses map[string]*process.Process
	Etcd           *process.Process
	// CAPI holds the paths of Cluster API's programs, with Options.CAPIManager.
	CAPI tools.CAPI
	// HelmKind is the chart kind that this Fleet serves: HelmApp or HelmOp.
	HelmKind string

	options       Options
	etcdURL       string
	capi          capiManager
	fleetClusters *follower
	// life ends at Stop, and with it every goroutine in background.
	life       context.Context
	end        context.CancelFunc
	background sync.WaitGroup

	mu         sync.Mutex
	cleanups   []func()
	components []*process.Process
}

// Start brings a lab up. ctx limits the start only: the lab runs until Stop or the end of this process.
func Start(ctx context.Context, options Options) (*Lab, error) {
	if options.Progress == nil {
		options.Progress = os.Stderr
	}
	l := &Lab{options: options}
	if err := l.findTools(ctx); err != nil {
		return nil, err
	}
	l.life, l.end = context.WithCancel(context.Background())
	if err := l.start(ctx); err != nil {
		return nil, errors.Join(err, l.Stop())
	}
	return l, nil
}

func (l *Lab) findTools(ctx context.Context) (err error) {
	if l.Kubernetes, err = tools.FindKubernetes(ctx, l.options.Progress); err != nil || l.options.Bare {
		return err
	}
	for _, gap := range l.Kubernetes.Gaps() {
		l.say("%s", gap)
	}
	findFleet := tools.FindFleet
	if l.options.PinnedFleet {
		findFleet = tools.PinnedFleet
	}
	if l.Fleet, err = findFleet(ctx, l.options.Progress); err != nil {
		return err
	}
	if l.options.CAPIManager {
		l.CAPI, err = tools.FindCAPI(ctx, l.options.Progress)
	}
	return err
}

func (l *Lab) start(ctx context.Context) (err error) {
	if err := l.makeDir(); err != nil {
		return fmt.Errorf("make the lab's folder: %w", err)
	}
	l.say("starting the management cluster; logs are in %s", l.Dir)
	if err := l.startEtcd(ctx); err != nil {
		return err
	}
	if l.Management, err = l.startServer(ctx, "management", false); err != nil {
		return err
	}
	if l.options.Bare {
		return l.Management.InstallCRDs(ctx, l.options.CRDs...)
	}
	crds, err := l.standardCRDs(ctx)
	if err != nil {
		return err
	}
	if err := l.Management.InstallCRDs(ctx, crds...); err != nil {
		return err
	}
	if l.options.CAPIManager {
		if err := l.startCAPI(ctx); err != nil {
			return err
		}
	}
	if err := l.Management.startControllers(); err != nil {
		return err
	}
	if err := l.configureFleet(ctx); err != nil {
		return fmt.Errorf("configure Fleet: %w", err)
	}
	return errors.Join(l.followImports(), l.StartFleet(ctx))
}

// standardCRDs returns the CRDs that need no conversion webhook.
func (l *Lab) standardCRDs(ctx context.Context) ([]*CRD, error) {
	fleet, err := l.fleetCRDs()
	if err != nil {
		return nil, err
	}
	var capi, fitout []*CRD
	if !l.options.CAPIManager {
		if capi, err = CAPICRDs(ctx, "v1beta2"); err != nil {
			return nil, err
		}
	}
	if !l.options.NoFitoutCRDs {
		if fitout, err = FitoutCRDs(); err != nil {
			return nil, err
		}
	}
	return slices.Concat(fleet, capi, fitout, l.options.CRDs), nil
}

func (l *Lab) makeDir() error {
	dir, err := l.options.Dir, error(nil)
	if dir == "" {
		dir, err = os.MkdirTemp("", "fitout-lab-")
	}
	if err != nil {
		return err
	}
	if l.Dir, err = filepath.Abs(dir); err != nil {
		return err
	}
	// A killed lab may have left its state in a kept folder.
	if err := os.RemoveAll(l.statePath()); err != nil {
		return err
	}
	return os.MkdirAll(l.statePath(), 0o700)
}

// statePath names a file that is of no use after Stop.
func (l *Lab) statePath(elem ...string) string {
	return filepath.Join(append([]string{l.Dir, ".lab-state"}, elem...)...)
}

// Stop ends every process and simulator. It may be called more than once.
func (l *Lab) Stop() error {
	l.end()
	l.background.Wait()
	l.mu.Lock()
	cleanups := l.cleanups
	l.cleanups = nil
	l.mu.Unlock()
	for _, cleanup := range slices.Backward(cleanups) {
		cleanup()
	}
	switch {
	case l.Dir == "":
		return nil
	case l.options.Dir == "":
		return os.RemoveAll(l.Dir)
	default:
		return os.RemoveAll(l.statePath())
	}
}

// onStop has Stop call cleanup, latest first. After Stop it is called at once.
func (l *Lab) onStop(cleanup func()) {
	l.mu.Lock()
	stopped := l.life.Err() != nil
	if !stopped {
		l.cleanups = append(l.cleanups, cleanup)
	}
	l.mu.Unlock()
	if stopped {
		cleanup()
	}
}

func (l *Lab) say(format string, args ...any) {
	fmt.Fprintf(l.options.Progress, "lab: "+format+"\n", args...)
}
