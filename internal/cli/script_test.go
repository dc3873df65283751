package cli_test

import (
	"encoding/base64"
	"errors"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/fitout-dev/fitout/internal/cli"
	"github.com/fitout-dev/fitout/internal/content/engine"
	"github.com/fitout-dev/fitout/internal/test/sourcetest"
	"github.com/fitout-dev/fitout/internal/test/testdata"
)

func TestMain(m *testing.M) {
	engine.ServeIfChild()
	testscript.Main(m, map[string]func(){
		"fitout": func() { os.Exit(cli.Run(os.Args[1:], os.Stdin, os.Stdout, os.Stderr)) },
	})
}

// TestScripts runs testdata/script/*.txtar. UPDATE=1 rewrites the files that cmp compares with.
// $EXAMPLES is the examples folder, and $SHARED is testdata/shared. Besides testscript's commands there are:
//
//	exits CODE PROGRAM ARGS...   run it, and want that exit code
//	chart FOLDER NAME VERSION TO package a chart into the folder TO
//	noise FILE KIB               append one line of text that does not compress
//	upstream                     set $UPSTREAM to the official artefacts, or skip the script
func TestScripts(t *testing.T) {
	scripts, err := filepath.Glob("testdata/script/*.txtar")
	if err != nil || len(scripts) == 0 {
		t.Fatalf("no scripts: %v", err)
	}
	here, err := os.Getwd()
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Files:               scripts,
		RequireExplicitExec: true,
		RequireUniqueNames:  true,
		UpdateScripts:       os.Getenv("UPDATE") == "1",
		Setup: func(env *testscript.Env) error {
			env.Setenv("EXAMPLES", filepath.Join(here, "..", "..", "examples"))
			env.Setenv("SHARED", filepath.Join(here, "testdata", "shared"))
			env.Setenv("XDG_CACHE_HOME", filepath.Join(env.WorkDir, ".cache"))
			env.Values[testKey{}] = env.T()
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": command(2, exits), "chart": command(4, packageChart), "noise": command(2, noise),
			"upstream": command(0, func(ts *testscript.TestScript, _ []string) {
				ts.Setenv("UPSTREAM", testdata.Mirror(testOf(ts)))
			}),
		},
	})
}

type testKey struct{}

func testOf(ts *testscript.TestScript) testing.TB { return ts.Value(testKey{}).(testing.TB) }

func command(least int, run func(*testscript.TestScript, []string)) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, negated bool, args []string) {
		if negated || len(args) < least {
			ts.Fatalf("this command takes %d arguments and no !", least)
		}
		run(ts, args)
	}
}

func exits(ts *testscript.TestScript, args []string) {
	code := 0
	var exit *exec.ExitError
	if err := ts.Exec(args[1], args[2:]...); errors.As(err, &exit) {
		code = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d, want %s", code, args[0])
	}
}

func packageChart(ts *testscript.TestScript, args []string) {
	folder, name, version, to := os.DirFS(ts.MkAbs(args[0])), args[1], args[2], ts.MkAbs(args[3])
	files := map[string]string{}
	ts.Check(fs.WalkDir(folder, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(folder, path)
		files[path] = string(content)
		return err
	}))
	ts.Check(os.MkdirAll(to, 0o755))
	ts.Check(os.WriteFile(filepath.Join(to, name+"-"+version+".tgz"), sourcetest.Package(testOf(ts), name, version, files), 0o644))
}

func noise(ts *testscript.TestScript, args []string) {
	size, err := strconv.Atoi(args[1])
	ts.Check(err)
	random := make([]byte, size<<10*3/4)
	_, err = rand.NewChaCha8([32]byte{}).Read(random)
	ts.Check(err)
	text := strings.TrimSuffix(ts.ReadFile(args[0]), "\n") + base64.RawURLEncoding.EncodeToString(random) + "\n"
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(text), 0o644))
}
