package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/api/v1alpha1"
)

// kubeFlags are kubectl's flags for reaching the management cluster.
type kubeFlags struct {
	*genericclioptions.ConfigFlags
}

func addKubeFlags(cmd *cobra.Command) kubeFlags {
	flags := genericclioptions.NewConfigFlags(true)
	flags.CacheDir = nil    // no discovery is cached, and --cache-dir is for sources
	flags.ClusterName = nil // --cluster is a Cluster API cluster
	flags.AddFlags(cmd.Flags())
	return kubeFlags{flags}
}

func (k kubeFlags) config() (*rest.Config, error) {
	// Without a kubeconfig, the loader would fall back to localhost:8080.
	raw, err := k.ToRawKubeConfigLoader().RawConfig()
	if _, outside := rest.InClusterConfig(); err == nil && len(raw.Clusters) == 0 && *k.APIServer == "" && outside != nil {
		err = errors.New("there is no kubeconfig")
	}
	var config *rest.Config
	if err == nil {
		config, err = k.ToRESTConfig()
	}
	if err != nil {
		return nil, fmt.Errorf("cannot reach the management cluster: %w; set KUBECONFIG or --kubeconfig", err)
	}
	// A QPS of -1 turns the client's rate limit off: the API server has its own.
	config.UserAgent, config.QPS = "fitout/"+currentVersion(), -1
	return config, nil
}

// newClient returns a client that knows the core kinds and fitout's.
func newClient(config *rest.Config) (client.Client, error) {
	scheme := runtime.NewScheme()
	if err := errors.Join(corev1.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	return client.New(config, client.Options{Scheme: scheme})
}
