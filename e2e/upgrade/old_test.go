//go:build e2e

package upgrade

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/fitout-dev/fitout/e2e/lab"
	"github.com/fitout-dev/fitout/e2e/lab/process"
	"github.com/fitout-dev/fitout/e2e/lab/tools"
	"github.com/fitout-dev/fitout/e2e/rig"
)

// oldCommit is the oldest fitout that must be able to hand over to this one.
const oldCommit = "c058af6af17021975a37f1f41dae72b02cda812b"

// oldRelease returns that commit's program and CRDs. It builds them once, into the lab's cache.
func oldRelease(t *testing.T) (binary string, crds []*lab.CRD) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	cache, err := tools.CacheDir()
	must(err)
	must(os.MkdirAll(cache, 0o755))
	dir := filepath.Join(cache, "fitout-"+oldCommit[:7]+"-"+runtime.GOOS+"-"+runtime.GOARCH)
	unlock, err := process.Lock(t.Context(), dir+".lock", func() { t.Log("waiting for another build of the old fitout") })
	must(err)
	defer unlock()

	binary = filepath.Join(dir, "fitout")
	if _, err := os.Stat(binary); err != nil {
		run := func(in string, args ...string) {
			cmd := exec.CommandContext(t.Context(), args[0], args[1:]...)
			cmd.Dir = in
			if output, err := cmd.CombinedOutput(); err != nil {
				t.Fatalf("%v: %v\n%s", args, err, output)
			}
		}
		requireOldCommit(t)
		t.Logf("building fitout %.7s, once, into %s", oldCommit, dir)
		must(os.MkdirAll(dir, 0o755))
		archive := filepath.Join(t.TempDir(), "source.tar")
		run(rig.Repository(), "git", "archive", "-o", archive, oldCommit)
		run(dir, "tar", "-xf", archive)
		// With the scripts' tag it shares their build cache. The rename leaves no program behind if the build is cut short.
		run(dir, "go", "build", "-tags", "kustomize_disable_go_plugin_support", "-buildvcs=false", "-o", binary+".new", ".")
		must(os.Rename(binary+".new", binary))
	}
	crds, err = lab.ReadCRDs(filepath.Join(dir, "api", "crds", "*.yaml"))
	must(err)
	return binary, crds
}

func requireOldCommit(t *testing.T) {
	output, err := exec.CommandContext(t.Context(), "git", "-C", rig.Repository(), "cat-file", "-e", oldCommit+"^{commit}").CombinedOutput()
	if err == nil {
		return
	}
	stop := t.Skipf
	if os.Getenv("CI") == "true" {
		stop = t.Fatalf
	}
	stop("this test needs commit %.7s; use a full clone, or run git fetch --unshallow: %v\n%s", oldCommit, err, output)
}
