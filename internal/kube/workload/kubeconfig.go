// Package workload is the only package that talks to workload clusters.
package workload

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// KubeconfigKey is the key of Cluster API's kubeconfig Secret.
const KubeconfigKey = "value"

// KubeconfigSecret is the name of a cluster's kubeconfig Secret.
func KubeconfigSecret(cluster string) string { return cluster + "-kubeconfig" }

// CheckKubeconfig refuses a kubeconfig that would make its reader run a command or open a file: tenants write these.
func CheckKubeconfig(kubeconfig []byte) error {
	_, err := restConfig(kubeconfig)
	return err
}

func restConfig(kubeconfig []byte) (*rest.Config, error) {
	config, err := clientcmd.Load(kubeconfig)
	if err != nil {
		return nil, errors.New("it is not a kubeconfig") // the parser's words could quote a key
	}
	for name, user := range config.AuthInfos {
		if user.Exec != nil || user.AuthProvider != nil {
			return nil, fmt.Errorf("user %q names a command or an auth provider; give a token or a client certificate inline", name)
		}
		if user.TokenFile != "" || user.ClientCertificate != "" || user.ClientKey != "" {
			return nil, fmt.Errorf("user %q names a file; give the token or the certificate inline", name)
		}
	}
	for name, cluster := range config.Clusters {
		if cluster.CertificateAuthority != "" {
			return nil, fmt.Errorf("cluster %q names a file; use certificate-authority-data", name)
		}
		if err := cmp.Or(checkAddress(cluster.Server), checkAddress(cluster.ProxyURL)); err != nil {
			return nil, fmt.Errorf("cluster %q: %w; %s", name, err, giveAnotherAddress)
		}
	}
	result, err := clientcmd.NewNonInteractiveClientConfig(*config, "", &clientcmd.ConfigOverrides{}, nil).ClientConfig()
	if err != nil {
		return nil, fmt.Errorf("it is incomplete: %w", err)
	}
	return result, nil
}

// checkAddress refuses what shows without a lookup. The dialer checks where a name leads.
func checkAddress(address string) error {
	if !strings.Contains(address, "://") {
		address = "//" + address // client-go takes a bare host and port too
	}
	if parsed, err := url.Parse(address); err == nil {
		return addressRule.CheckHost(context.Background(), parsed.Hostname(), 0, nil)
	}
	return nil
}
