//go:build e2e

package packaging

import (
	"context"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/e2e/lab"
	"github.com/fitout-dev/fitout/e2e/lab/tools"
	"github.com/fitout-dev/fitout/e2e/rig"
)

const chart = "charts/fitout"

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// shell runs programs in the checkout, away from the user's settings.
type shell struct {
	t    *testing.T
	helm string
	env  []string
}

// newShell fails the test if a program asks for an outside host. server may be nil.
func newShell(t *testing.T, server *lab.Server) shell {
	t.Helper()
	found, err := tools.FindKubernetes(t.Context(), t.Output())
	must(t, err)
	if found.Helm == "" {
		t.Fatal("these tests need helm on PATH")
	}
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		t.Errorf("a program asked for %s", r.Host)
		w.WriteHeader(http.StatusForbidden)
	}))
	t.Cleanup(proxy.Close)
	env := []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "HTTP_PROXY=" + proxy.URL, "HTTPS_PROXY=" + proxy.URL}
	if server != nil {
		env = append(env, "KUBECONFIG="+server.Kubeconfig)
	}
	return shell{t: t, helm: found.Helm, env: env}
}

func (s shell) with(env ...string) shell {
	s.env = append(append([]string{}, s.env...), env...)
	return s
}

func (s shell) try(program string, args ...string) (stdout, stderr string, err error) {
	var out, errOut strings.Builder
	cmd := exec.CommandContext(s.t.Context(), program, args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = rig.Repository(), s.env, &out, &errOut
	err = cmd.Run()
	return out.String(), errOut.String(), err
}

func (s shell) run(program string, args ...string) string {
	s.t.Helper()
	stdout, stderr, err := s.try(program, args...)
	if err != nil {
		s.t.Fatalf("%s %s: %v\n%s%s", filepath.Base(program), strings.Join(args, " "), err, stdout, stderr)
	}
	return stdout
}

func write(t testing.TB, path, text string) string {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(path, []byte(text), 0o644))
	return path
}

func read(t testing.TB, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	must(t, err)
	return string(text)
}

func typed[T any](t testing.TB, object *unstructured.Unstructured) T {
	t.Helper()
	var result T
	must(t, runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &result))
	return result
}

// ofKind returns the objects of one kind in a YAML text.
func ofKind[T any](t testing.TB, text, kind string) []T {
	t.Helper()
	objects, err := lab.Decode([]byte(text))
	must(t, err)
	var found []T
	for _, object := range objects {
		if object.GetKind() == kind {
			found = append(found, typed[T](t, object))
		}
	}
	return found
}

// crdDifferences compares a server's CRDs with api/crds. An installer that reads or substitutes text could change them.
func crdDifferences(ctx context.Context, t testing.TB, server *lab.Server) string {
	t.Helper()
	wanted, err := lab.FitoutCRDs()
	must(t, err)
	var differences string
	for _, want := range wanted {
		live := rig.Object("apiextensions.k8s.io/v1", "CustomResourceDefinition", want.Name)
		must(t, server.Client.Get(ctx, client.ObjectKeyFromObject(live), live))
		differences += cmp.Diff(want.Spec.Versions, typed[apiextensionsv1.CustomResourceDefinition](t, live).Spec.Versions)
	}
	return differences
}
