package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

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

// newClient returns a client that knows fitout's kinds and the built-in ones that the commands read.
func newClient(config *rest.Config) (client.Client, error) {
	scheme := runtime.NewScheme()
	if err := errors.Join(v1alpha1.AddToScheme(scheme), corev1.AddToScheme(scheme), coordinationv1.AddToScheme(scheme), apiextensionsv1.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	return client.New(config, client.Options{Scheme: scheme})
}

// inspector returns a client for a management cluster on which fitout is installed.
func (k kubeFlags) inspector() (client.Client, error) {
	config, err := k.config()
	if err != nil {
		return nil, err
	}
	log.SetLogger(logr.Discard()) // unset, it prints a stack trace after 30 s
	config.Timeout, config.WarningHandler = cmp.Or(config.Timeout, time.Minute), rest.NoWarnings{}
	c, err := newClient(config)
	if err == nil {
		_, err = c.RESTMapper().RESTMapping(v1alpha1.GroupVersion.WithKind("AddonSet").GroupKind(), v1alpha1.GroupVersion.Version)
	}
	switch {
	case meta.IsNoMatchError(err):
		return nil, fmt.Errorf("%s has none of fitout's CRDs; install fitout, or choose the management cluster with --context", config.Host)
	case err != nil:
		return nil, fmt.Errorf("cannot reach the management cluster: %w", err)
	}
	return c, nil
}

// parseKey reads NAMESPACE/NAME or NAME. namespace is the value of --namespace, and noun stands for NAME in messages.
func parseKey(arg, namespace, noun string) (types.NamespacedName, error) {
	switch parts := strings.Split(arg, "/"); {
	case len(parts) > 2 || slices.Contains(parts, ""):
		return types.NamespacedName{}, fmt.Errorf("%q is not NAMESPACE/%s", arg, noun)
	case len(parts) == 1:
		return types.NamespacedName{Namespace: namespace, Name: parts[0]}, nil
	case namespace != "" && namespace != parts[0]:
		return types.NamespacedName{}, fmt.Errorf("%s is not in --namespace %s", arg, namespace)
	default:
		return types.NamespacedName{Namespace: parts[0], Name: parts[1]}, nil
	}
}
