package lab

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	goruntime "runtime"
	"strconv"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/discovery"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/e2e/lab/process"
)

// Server is one API server with RBAC and an audit log.
type Server struct {
	Name string
	// Config and Client act as AdminUser. Client has no cache, and knows the types of Kubernetes, fitout
	// and Cluster API's core v1beta2; add others to Client.Scheme().
	Config *rest.Config
	Client client.WithWatch
	// Kubeconfig is the path of AdminUser's kubeconfig.
	Kubeconfig string

	lab     *Lab
	port    int
	ca      []byte
	tokens  map[string]string
	process *process.Process
}

func (l *Lab) startEtcd(ctx context.Context) error {
	addresses, err := l.freeAddresses(2)
	if err != nil {
		return err
	}
	l.etcdURL = "http://" + addresses[0]
	peer := "http://" + addresses[1]
	l.Etcd, err = l.runComponent("etcd", l.Kubernetes.Etcd, []string{
		"--data-dir=" + l.statePath("etcd"), "--unsafe-no-fsync",
		"--listen-client-urls=" + l.etcdURL, "--advertise-client-urls=" + l.etcdURL,
		"--listen-peer-urls=" + peer, "--initial-advertise-peer-urls=" + peer, "--initial-cluster=default=" + peer,
		"--quota-backend-bytes=8589934592",
		// A lone member still waits out one election.
		"--heartbeat-interval=40", "--election-timeout=200",
	}, etcdEnv())
	if err != nil {
		return err
	}
	return l.Wait(ctx, "etcd", func(ctx context.Context) error { return Probe(ctx, l.etcdURL+"/health") })
}

// apiServerEnv trades memory for time: the API servers take most of a lab's CPU.
var apiServerEnv = []string{"GOGC=250", "GOMEMLIMIT=10GiB"}

func (l *Lab) startServer(ctx context.Context, name string, services bool) (_ *Server, err error) {
	s := &Server{Name: name, lab: l}
	if err := os.Mkdir(s.path(""), 0o700); err != nil {
		return nil, fmt.Errorf("add cluster %s: %w; give each cluster its own name", name, err)
	}
	if s.port, err = l.FreePort(); err != nil {
		return nil, err
	}
	if s.ca, err = writeCertificate(s.path("")); err != nil {
		return nil, err
	}
	if err := errors.Join(s.writeTokens(), os.WriteFile(s.path("audit.yaml"), []byte(auditPolicy), 0o600)); err != nil {
		return nil, err
	}
	flags := s.flags()
	if services {
		flag, err := s.serveServices()
		if err != nil {
			return nil, err
		}
		flags = append(flags, flag)
	}
	if s.process, err = l.runComponent(name+"-apiserver", l.Kubernetes.APIServer, flags, apiServerEnv); err != nil {
		return nil, err
	}
	s.Config = s.configFor(AdminUser)
	if s.Kubeconfig, err = s.writeKubeconfig(filepath.Join(l.Dir, name+".kubeconfig"), s.tokens[AdminUser]); err != nil {
		return nil, err
	}
	if s.Client, err = newClient(s.Config); err != nil {
		return nil, err
	}
	return s, s.waitReady(ctx)
}

func (s *Server) path(name string) string { return s.lab.statePath("cluster-"+s.Name, name) }

func (s *Server) url() string { return "https://" + address(s.port) }

func (s *Server) flags() []string {
	return []string{
		"--etcd-servers=" + s.lab.etcdURL, "--etcd-prefix=/" + s.Name,
		"--bind-address=" + loopback, "--advertise-address=" + loopback, "--secure-port=" + strconv.Itoa(s.port),
		"--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.96.0.0/16",
		"--tls-cert-file=" + s.path("tls.crt"), "--tls-private-key-file=" + s.path("tls.key"),
		"--service-account-issuer=" + s.url(),
		"--service-account-key-file=" + s.path("tls.key"), "--service-account-signing-key-file=" + s.path("tls.key"),
		"--token-auth-file=" + s.path("tokens.csv"), "--authorization-mode=RBAC",
		"--audit-policy-file=" + s.path("audit.yaml"), "--audit-log-path=" + s.auditPath(),
		// Writes reads one file, so the log must never rotate.
		"--audit-log-maxsize=1000000",
		"--allow-privileged", "--disable-admission-plugins=ServiceAccount",
		"--enable-priority-and-fairness=false",
		// On etcd 3.4 a streamed list never ends, and its client silently sees no change.
		"--feature-gates=WatchList=false",
	}
}

func newClient(config *rest.Config) (client.WithWatch, error) {
	scheme := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(clientgoscheme.AddToScheme, apiextensionsv1.AddToScheme, clusterv1.AddToScheme, v1alpha1.AddToScheme)
	if err := builder.AddToScheme(scheme); err != nil {
		return nil, err
	}
	return client.NewWithWatch(config, client.Options{Scheme: scheme})
}

func (s *Server) waitReady(ctx context.Context) error {
	probe, err := discovery.NewDiscoveryClientForConfig(s.Config)
	if err != nil {
		return err
	}
	return s.lab.Wait(ctx, "the API server of "+s.Name, func(ctx context.Context) error {
		if err := probe.RESTClient().Get().AbsPath("/readyz").MaxRetries(0).Do(ctx).Error(); err != nil {
			return err
		}
		// The standard namespaces can lag behind readiness.
		return probe.RESTClient().Get().AbsPath("/api/v1/namespaces/default").Do(ctx).Error()
	})
}

// Process is the API server's.
func (s *Server) Process() *process.Process { return s.process }

// StopServer kills the API server. Its data and its address stay.
func (s *Server) StopServer() { s.process.Kill() }

// StartServer starts the API server afresh and waits until it is ready.
func (s *Server) StartServer(ctx context.Context) error {
	if err := s.process.Restart(); err != nil {
		return err
	}
	return s.waitReady(ctx)
}

// etcdEnv holds the consent without which etcd 3.4 refuses to run on Arm.
func etcdEnv() []string {
	if goruntime.GOARCH == "arm64" {
		return []string{"ETCD_UNSUPPORTED_ARCH=arm64"}
	}
	return nil
}
