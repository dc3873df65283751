package lab

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"strings"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// The users that every server knows. All may do anything; they differ so that the audit log can tell them apart.
const (
	// AdminUser is behind Server.Client and Server.Kubeconfig.
	AdminUser = "admin"
	// KubeconfigSecretUser is whoever uses a cluster's kubeconfig Secret: fitout, Fleet's import or Cluster API.
	KubeconfigSecretUser = "kubeconfig-secret"
	// FleetUser is Fleet's controllers.
	FleetUser = "fleet"
	// CAPIUser is Cluster API's manager.
	CAPIUser = "capi"
	// ControllerManagerUser is kube-controller-manager.
	ControllerManagerUser = "controller-manager"
	// SimulatorUser is the lab's simulators.
	SimulatorUser = "simulator"
)

const tokenSeconds = 30 * 24 * 3600

// ServiceAccountUser is the name under which the audit log knows a ServiceAccount.
func ServiceAccountUser(namespace, name string) string {
	return "system:serviceaccount:" + namespace + ":" + name
}

func (s *Server) writeTokens() error {
	s.tokens = map[string]string{}
	var table strings.Builder
	for _, user := range []string{AdminUser, KubeconfigSecretUser, FleetUser, CAPIUser, ControllerManagerUser, SimulatorUser} {
		s.tokens[user] = rand.Text()
		fmt.Fprintf(&table, "%s,%s,%s,system:masters\n", s.tokens[user], user, user)
	}
	return os.WriteFile(s.path("tokens.csv"), []byte(table.String()), 0o600)
}

func (s *Server) configFor(user string) *rest.Config {
	return &rest.Config{
		Host:            s.url(),
		BearerToken:     s.tokens[user],
		TLSClientConfig: rest.TLSClientConfig{CAData: s.ca},
		QPS:             -1,
		WarningHandler:  rest.NoWarnings{},
	}
}

func (s *Server) kubeconfig(token string) ([]byte, error) {
	return clientcmd.Write(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{s.Name: {Server: s.url(), CertificateAuthorityData: s.ca}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{s.Name: {Token: token}},
		Contexts:       map[string]*clientcmdapi.Context{s.Name: {Cluster: s.Name, AuthInfo: s.Name}},
		CurrentContext: s.Name,
	})
}

// writeKubeconfig returns the path that it was given, for the caller's convenience.
func (s *Server) writeKubeconfig(path, token string) (string, error) {
	text, err := s.kubeconfig(token)
	if err != nil {
		return "", err
	}
	return path, os.WriteFile(path, text, 0o600)
}

func (s *Server) kubeconfigFor(user string) (string, error) {
	return s.writeKubeconfig(s.path(user+".kubeconfig"), s.tokens[user])
}

// ServiceAccountKubeconfig returns the path of a kubeconfig that acts as an existing ServiceAccount.
func (s *Server) ServiceAccountKubeconfig(ctx context.Context, namespace, name string) (string, error) {
	token, err := serviceAccountToken(ctx, s.Client, namespace, name)
	if err != nil {
		return "", err
	}
	return s.writeKubeconfig(s.path(namespace+"_"+name+".kubeconfig"), token)
}

func serviceAccountToken(ctx context.Context, c client.Client, namespace, name string) (string, error) {
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(tokenSeconds))}}
	if err := c.SubResource("token").Create(ctx, account, request); err != nil {
		return "", fmt.Errorf("get a token for ServiceAccount %s/%s: %w", namespace, name, err)
	}
	return request.Status.Token, nil
}
