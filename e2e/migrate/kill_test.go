//go:build e2e

package migrate

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"k8s.io/client-go/rest"

	"github.com/fitout-dev/fitout/e2e/rig"
	"github.com/fitout-dev/fitout/internal/cli/migrate"
)

// killedAtEachWrite runs the command again and again, and kills it as soon as the management cluster has taken one write.
// It returns the report of the first run that has nothing left to write, and wants at least that many kills.
func (w *world) killedAtEachWrite(atLeast int, args ...string) migrate.Report {
	w.T.Helper()
	var writes []string
	for range 60 {
		output, write := w.untilFirstWrite(w.command(args))
		if write != "" {
			writes = append(writes, write)
			continue
		}
		w.T.Logf("migrate %v was killed after:\n%s", args, strings.Join(writes, "\n"))
		report := w.report(0, output)
		if len(writes) < atLeast {
			w.T.Fatalf("it was killed %d times, want %d or more", len(writes), atLeast)
		}
		return report
	}
	w.T.Fatalf("migrate %v does not come to an end:\n%s", args, strings.Join(writes, "\n"))
	return migrate.Report{}
}

func (w *world) untilFirstWrite(args []string) (rig.Output, string) {
	target, err := url.Parse(w.Management.Config.Host)
	w.Must(err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.Transport, err = rest.TransportFor(w.Management.Config)
	w.Must(err)
	ctx, kill := context.WithCancel(w.T.Context())
	defer kill()
	written := make(chan string, 1)
	proxy.ErrorHandler = func(http.ResponseWriter, *http.Request, error) {}
	proxy.ModifyResponse = func(response *http.Response) error {
		if request := response.Request; request.Method != http.MethodGet {
			written <- request.Method + " " + request.URL.Path
			kill()
			<-request.Context().Done() // it dies without the answer
		}
		return nil
	}
	server := httptest.NewServer(proxy)
	defer server.Close()

	empty := filepath.Join(w.T.TempDir(), "kubeconfig")
	w.Must(os.WriteFile(empty, nil, 0o600))
	var stdout, stderr strings.Builder
	cmd := exec.CommandContext(ctx, w.Binary, append(args, "--server", server.URL)...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), "KUBECONFIG="+empty, "XDG_CACHE_HOME="+w.Dir), &stdout, &stderr
	if err := cmd.Run(); !errors.As(err, new(*exec.ExitError)) {
		w.Must(err)
	}
	select {
	case write := <-written:
		return rig.Output{}, write
	default:
		return rig.Output{Stdout: stdout.String(), Stderr: stderr.String(), Code: cmd.ProcessState.ExitCode()}, ""
	}
}
