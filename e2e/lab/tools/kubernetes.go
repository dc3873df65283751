package tools

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"

	"github.com/fitout-dev/fitout/e2e/lab/process"
)

const (
	kubernetesVersion = "1.34.3"
	etcdVersion       = "3.4.16"
	helmVersion       = "4.2.0"
	// envtest publishes only some patch releases.
	envtestVersion = "1.34.x"
	setupEnvtest   = "sigs.k8s.io/controller-runtime/tools/setup-envtest@v0.24.1"
)

// Kubernetes holds the paths of the Kubernetes programs. The last four are empty when absent.
type Kubernetes struct {
	Etcd              string
	APIServer         string
	ControllerManager string
	Scheduler         string
	Kubectl           string
	Helm              string
}

// Gaps says what is lost for each absent program.
func (k Kubernetes) Gaps() []string {
	var gaps []string
	if k.ControllerManager == "" {
		gaps = append(gaps, "no kube-controller-manager: ServiceAccount tokens are simulated, and nothing collects garbage, "+
			"empties deleted namespaces or aggregates ClusterRoles; install micromamba or add it to KUBEBUILDER_ASSETS")
	}
	if k.Helm == "" {
		gaps = append(gaps, "no helm: nothing that runs the helm command can work (Fleet does not need it); put helm on PATH")
	}
	return gaps
}

// FindKubernetes takes the programs from KUBEBUILDER_ASSETS, else from conda-forge through micromamba,
// else from setup-envtest.
func FindKubernetes(ctx context.Context, progress io.Writer) (Kubernetes, error) {
	if dir := os.Getenv("KUBEBUILDER_ASSETS"); dir != "" {
		found, err := kubernetesIn(dir)
		if err != nil {
			return found, fmt.Errorf("KUBEBUILDER_ASSETS: %w; correct or unset it", err)
		}
		return found, nil
	}
	conda := condaRecipe()
	_, installed, err := conda.cached()
	if err != nil {
		return Kubernetes{}, err
	}
	var condaErr error
	if installed || onPath("micromamba") != "" {
		dir, err := conda.ensure(ctx, progress)
		if err == nil {
			return kubernetesIn(filepath.Join(dir, "bin"))
		}
		if ctx.Err() != nil {
			return Kubernetes{}, err
		}
		condaErr = err
		fmt.Fprintf(progress, "lab: falling back on setup-envtest: %v\n", err)
	}
	found, err := fromEnvtest(ctx, progress)
	if err != nil {
		return found, fmt.Errorf("%w\ninstall micromamba, or set KUBEBUILDER_ASSETS to a folder with etcd and kube-apiserver", errors.Join(condaErr, err))
	}
	return found, nil
}

func condaRecipe() recipe {
	return recipe{
		folder: "kubernetes-" + kubernetesVersion + "-etcd-" + etcdVersion + "-helm-" + helmVersion,
		title:  "installing Kubernetes " + kubernetesVersion + " from conda-forge",
		command: func(dir string) process.Spec {
			return process.Spec{Path: "micromamba", Args: []string{
				"create", "--yes", "--prefix", dir, "--override-channels", "--channel", "conda-forge",
				"kubernetes-server=" + kubernetesVersion, "kubernetes-client=" + kubernetesVersion,
				"etcd=" + etcdVersion, "kubernetes-helm=" + helmVersion,
			}}
		},
	}
}

func fromEnvtest(ctx context.Context, progress io.Writer) (Kubernetes, error) {
	dir, err := recipe{
		folder: "envtest-" + envtestVersion,
		title:  "downloading Kubernetes " + envtestVersion + " with setup-envtest",
		command: func(dir string) process.Spec {
			return process.Spec{Path: "go", Args: []string{"run", setupEnvtest, "use", envtestVersion, "--bin-dir", dir}}
		},
	}.ensure(ctx, progress)
	if err != nil {
		return Kubernetes{}, err
	}
	versions, err := filepath.Glob(filepath.Join(dir, "k8s", "*-"+runtime.GOOS+"-"+runtime.GOARCH))
	if err != nil || len(versions) == 0 {
		return Kubernetes{}, fmt.Errorf("setup-envtest left no programs in %s; delete that folder and try again", dir)
	}
	return kubernetesIn(versions[0])
}

func kubernetesIn(dir string) (Kubernetes, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return Kubernetes{}, err
	}
	if err := require(dir, "etcd", "kube-apiserver"); err != nil {
		return Kubernetes{}, err
	}
	find := func(name string) string {
		if path := filepath.Join(dir, name); exists(path) {
			return path
		}
		return onPath(name)
	}
	return Kubernetes{
		Etcd: find("etcd"), APIServer: find("kube-apiserver"), ControllerManager: find("kube-controller-manager"),
		Scheduler: find("kube-scheduler"), Kubectl: find("kubectl"), Helm: find("helm"),
	}, nil
}

// onPath returns a program's path, or "" if there is none.
func onPath(name string) string {
	path, _ := exec.LookPath(name)
	return path
}
