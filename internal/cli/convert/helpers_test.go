package convert_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/fitout-dev/fitout/internal/cli"
	"github.com/fitout-dev/fitout/internal/content/engine"
)

func TestMain(m *testing.M) {
	engine.ServeIfChild()
	os.Exit(m.Run())
}

type outcome struct {
	code           int
	stdout, stderr string
}

// fitout runs a command on texts, each as a file of its own.
func fitout(t *testing.T, texts []string, args ...string) outcome {
	t.Helper()
	folder := t.TempDir()
	for i, text := range texts {
		file := filepath.Join(folder, fmt.Sprintf("%d.yaml", i))
		must(t, os.WriteFile(file, []byte(text), 0o600))
		args = append(args, "-f", file)
	}
	var stdout, stderr bytes.Buffer
	code := cli.Run(args, strings.NewReader(""), &stdout, &stderr)
	return outcome{code, stdout.String(), stderr.String()}
}

func (o outcome) want(t *testing.T, code int, messages ...string) outcome {
	t.Helper()
	if o.code != code {
		t.Fatalf("exit code %d, want %d\n%s\n%.4000s", o.code, code, o.stderr, o.stdout)
	}
	for _, message := range messages {
		if !regexp.MustCompile(message).MatchString(o.stderr) {
			t.Errorf("no message matches %q:\n%s", message, o.stderr)
		}
	}
	return o
}

// rendered plans and renders an input with what it converts to, and wants no error.
func rendered(t *testing.T, texts []string, mirror string, args ...string) []object {
	t.Helper()
	fitout(t, texts, "plan").want(t, 0)
	args = append([]string{"render", "--mirror", mirror, "--cache-dir", t.TempDir()}, args...)
	return documents(t, fitout(t, texts, args...).want(t, 0).stdout)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func documents(t *testing.T, text string) []object {
	t.Helper()
	objects, err := readStream([]byte(text))
	must(t, err)
	return objects
}

func stream(t *testing.T, objects ...object) string {
	t.Helper()
	var text strings.Builder
	for _, o := range objects {
		document, err := yaml.Marshal(o)
		must(t, err)
		text.WriteString("---\n" + string(document))
	}
	return text.String()
}

func at(o object, path ...string) any {
	value, _, _ := unstructured.NestedFieldNoCopy(o, path...)
	return value
}

func textAt(o object, path ...string) string {
	text, _ := at(o, path...).(string)
	return text
}

func mapAt(o object, path ...string) object {
	fields, _ := at(o, path...).(object)
	return fields
}

func listAt(o object, path ...string) []object {
	items, _ := at(o, path...).([]any)
	var objects []object
	for _, item := range items {
		if fields, ok := item.(object); ok {
			objects = append(objects, fields)
		}
	}
	return objects
}

func ofKind(objects []object, kind string) []object {
	var found []object
	for _, o := range objects {
		if o["kind"] == kind {
			found = append(found, o)
		}
	}
	return found
}

func plainCluster(namespace string, labels object) object {
	return object{
		"apiVersion": "cluster.x-k8s.io/v1beta2", "kind": "Cluster",
		"metadata": object{"name": "probe", "namespace": namespace, "labels": labels},
	}
}
