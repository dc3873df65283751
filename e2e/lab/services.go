package lab

import (
	"bufio"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// aggregated is what the API servers in Pods say that they serve. They serve nothing else.
var aggregated = map[string]metav1.APIResource{
	"packages.operators.coreos.com/v1": {Name: "packagemanifests", Kind: "PackageManifest", Namespaced: true, Verbs: []string{"get"}},
	"metrics.k8s.io/v1beta1":           {Name: "nodes", Kind: "NodeMetrics", Verbs: []string{"get"}},
	"projectcalico.org/v3":             {Name: "clusterinformations", Kind: "ClusterInformation", Verbs: []string{"get"}},
}

// serveServices takes every connection that the API server makes to a Service, so that no cluster address is dialled.
// It returns the flag that sends them here. Whether the Service has a ready Pod, the API server checks for itself.
func (s *Server) serveServices() (flag string, err error) {
	socket, config := s.path("s"), s.path("egress.yaml")
	listener, err := new(net.ListenConfig).Listen(s.lab.life, "unix", socket)
	if err != nil {
		return "", err
	}
	server := &http.Server{Handler: http.HandlerFunc(answer), TLSConfig: &tls.Config{GetCertificate: s.certificateOf}, ErrorLog: log.New(io.Discard, "", 0)}
	s.lab.onStop(func() { _ = server.Close() })
	go func() { _ = server.ServeTLS(tunnels{listener}, "", "") }() // it ends with the lab
	return "--egress-selector-config-file=" + config, os.WriteFile(config, fmt.Appendf(nil, `
apiVersion: apiserver.k8s.io/v1beta1
kind: EgressSelectorConfiguration
egressSelections: [{name: cluster, connection: {proxyProtocol: HTTPConnect, transport: {uds: {udsName: %q}}}}]
`, socket), 0o600)
}

// tunnels accepts the CONNECT request that opens each connection.
type tunnels struct{ net.Listener }

func (t tunnels) Accept() (net.Conn, error) {
	connection, err := t.Listener.Accept()
	if err == nil {
		// If either fails, so does the TLS handshake.
		_, _ = http.ReadRequest(bufio.NewReader(connection))
		_, _ = io.WriteString(connection, "HTTP/1.1 200 OK\r\n\r\n")
	}
	return connection, err
}

// certificateOf finds the certificate that an operator has made for a Service, or else makes one.
func (s *Server) certificateOf(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
	_, domain, _ := strings.Cut(hello.ServerName, ".")
	var secrets corev1.SecretList
	if err := s.Client.List(hello.Context(), &secrets, client.InNamespace(strings.TrimSuffix(domain, ".svc"))); err != nil {
		return nil, err
	}
	for _, secret := range secrets.Items {
		pair, err := tls.X509KeyPair(secret.Data[corev1.TLSCertKey], secret.Data[corev1.TLSPrivateKeyKey])
		if err == nil && (hello.ServerName == "" || pair.Leaf.VerifyHostname(hello.ServerName) == nil) {
			return &pair, nil
		}
	}
	pair, err := selfSignedFor(hello.ServerName)
	return &pair.Certificate, err
}

func answer(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodPost {
		admit(w, r)
		return
	}
	version := strings.TrimPrefix(r.URL.Path, "/apis/")
	resource, ok := aggregated[version]
	if !ok {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(metav1.APIResourceList{ // it fails only if the client has gone
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "APIResourceList"}, GroupVersion: version, APIResources: []metav1.APIResource{resource},
	})
}
