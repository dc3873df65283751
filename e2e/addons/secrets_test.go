//go:build e2e

package addons

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/e2e/lab"
	"github.com/fitout-dev/fitout/e2e/rig"
	"github.com/fitout-dev/fitout/internal/test/sourcetest"
)

const marker = "zq7-MARKER"

var base64Run = regexp.MustCompile(`[A-Za-z0-9+/]{12,}=*`)

// reveals looks for the marker under any layers of base64 and gzip.
func reveals(text []byte) bool {
	if bytes.Contains(text, []byte(marker)) {
		return true
	}
	if reader, err := gzip.NewReader(bytes.NewReader(text)); err == nil {
		plain, _ := io.ReadAll(reader) // what could be unpacked is searched
		return reveals(plain)
	}
	for _, run := range base64Run.FindAll(text, -1) {
		if plain, err := base64.StdEncoding.DecodeString(string(run)); err == nil && reveals(plain) {
			return true
		}
	}
	return false
}

func secrets(t *testing.T, r *rig.Rig, w *lab.Workload) {
	repository := sourcetest.NewRepository(t, sourcetest.Options{}, sourcetest.Package(t, "login", "1.0.0", map[string]string{
		"templates/all.yaml": `{apiVersion: v1, kind: Secret, metadata: {name: login}, data: {token: {{ b64enc .Values.token }} } }
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: login}, data: {url: "https://user:{{ .Values.token }}@example.com"} }
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: witness}, data: {state: right} }`,
	}))
	files := func(token string) string {
		return source("Secret", "vault", "manifests", "{apiVersion: v1, kind: Secret, metadata: {name: vault}, stringData: {token: "+token+"}}") +
			source("Secret", "login-values", "values.yaml", "token: "+token) +
			addon("vault", "manifests: [{secret: vault}]") +
			addon("login", fmt.Sprintf("helm: {repo: %q, chart: login, version: 1.0.0}", repository.URL)) +
			set("secrets", "{name: vault}", "{name: login, driftPolicy: Report, valuesFrom: [{secret: login-values}]}")
	}
	arrives := func(token string) {
		r.Apply("prod", files(token))
		for _, key := range []string{"apps/vault", "apps/login"} {
			awaitField(r, w, "v1", "Secret", key, "data.token", base64.StdEncoding.EncodeToString([]byte(token)))
		}
		r.AwaitState(cluster, v1alpha1.StateReady, "vault", "login")
	}
	arrives(marker + "-one")
	arrives(marker + "-two")
	r.Eventually("the first values to leave the cluster", func(context.Context) error {
		for _, secret := range r.List(w.Server, "v1", "Secret", client.HasLabels{v1alpha1.Prefix + "values-for"}) {
			if plain, _ := base64.StdEncoding.DecodeString(secret.Object["data"].(map[string]any)["values.yaml"].(string)); bytes.Contains(plain, []byte("-one")) {
				return fmt.Errorf("%s holds them", secret.GetName())
			}
		}
		return nil
	})

	t.Log("edit what was delivered; the witness shows when Fleet has looked")
	r.AwaitApplied(w, "vault-main", "login-main")
	for _, key := range []string{"apps/vault", "apps/login"} {
		r.Patch(w.Server, rig.Object("v1", "Secret", key), `{"stringData":{"token":"tampered"}}`)
	}
	r.Patch(w.Server, rig.Object("v1", "ConfigMap", "apps/login"), `{"data":{"url":"tampered"}}`)
	r.Patch(w.Server, rig.Object("v1", "ConfigMap", "apps/witness"), `{"data":{"state":"wrong"}}`)
	r.AwaitAddon(cluster, "login", "drifted", func(s v1alpha1.AddonStatus) bool { return len(s.Drifted) > 0 })
	time.Sleep(2 * time.Second) // for Fleet to pass that on to its other objects

	input := hostedCluster + files(marker+"-two")
	if shown := r.Fitout(input, "render", "-f", "-", "--manifests", "--show-secrets"); !reveals([]byte(shown.Stdout)) {
		t.Fatalf("the search does not find the marker where it is: %+v", shown)
	}
	for place, text := range places(r, input) {
		if reveals([]byte(text)) {
			t.Errorf("the marker is in %s", place)
		}
	}
}

// places returns all that must not hold the marker.
func places(r *rig.Rig, input string) map[string]string {
	texts := map[string]string{}
	for apiVersion, kinds := range map[string][]string{
		rig.FleetAPI:                   {"Bundle", r.HelmKind, "BundleDeployment", "Content", "Cluster", "ClusterGroup"},
		v1alpha1.GroupVersion.String(): {"AddonSet", "ClusterAddons"},
		"v1":                           {"Event", "ConfigMap", "Secret"},
	} {
		for _, kind := range kinds {
			for _, object := range r.List(r.Management, apiVersion, kind) {
				name := object.GetName()
				if kind == "Secret" && slices.Contains([]string{"prod", "tenant"}, object.GetNamespace()) &&
					(slices.Contains([]string{"vault", "login-values", "hosted-token", "other-token"}, name) || strings.HasPrefix(name, "fitout-revision-")) {
					continue
				}
				text, err := object.MarshalJSON()
				r.Must(err)
				texts[kind+" "+object.GetNamespace()+"/"+name] = string(text)
			}
		}
	}
	logs, err := filepath.Glob(filepath.Join(r.Dir, "*.log"))
	r.Must(err)
	for _, log := range logs {
		text, err := os.ReadFile(log)
		r.Must(err)
		texts[filepath.Base(log)] = string(text)
	}
	for _, command := range []string{"plan -f - -o json", "render -f -", "render -f - --manifests", "status " + cluster, "status -A -o json", "diff --live --to -"} {
		output := r.Fitout(strings.ReplaceAll(input, "-two", "-three"), strings.Fields(command)...)
		if output.Stdout == "" {
			r.T.Errorf("fitout %s printed nothing: %s", command, output.Stderr)
		}
		texts["the output of "+command] = output.Stdout + output.Stderr
	}
	return texts
}
