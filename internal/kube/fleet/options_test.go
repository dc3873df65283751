package fleet

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/fitout-dev/fitout/internal/core/deliver"
	"github.com/fitout-dev/fitout/internal/test/fixture"
	"github.com/fitout-dev/fitout/internal/test/sourcetest"
)

// chartObject builds a helm step of a chart that has this template beside a ConfigMap. SUM in the step stands for the chart's digest.
func chartObject(t *testing.T, request Request, version, template, helm string) *Object {
	g, folder := NewWithT(t), t.TempDir()
	archive := sourcetest.Package(t, "app", version, map[string]string{"templates/m.yaml": fixture.ConfigMap("m", ""), "templates/more.yaml": template})
	g.Expect(os.WriteFile(filepath.Join(folder, "app-"+version+".tgz"), archive, 0o600)).To(Succeed())
	helm = strings.Replace(helm, "SUM", fmt.Sprintf("%x", sha256.Sum256(archive)), 1)
	d, releases := fixture.Rendered(t, fixture.Folder(t, folder), fixture.Set("{name: a}"), fixture.Addon("a", "steps: [{name: s, helm: {version: "+version+", "+helm+"}}]"))
	request.Revision, request.Target = d.Revision, d.Target
	delivery, err := NewBuilder().Build(request, releases[0])
	g.Expect(err).To(Succeed())
	return delivery.Object
}

func TestInstallOptions(t *testing.T) {
	hook := func(kind, events string) string {
		return fixture.Object("v1", kind, "hook", "annotations: {helm.sh/hook: '"+events+"'}", "")
	}
	for name, c := range map[string]struct {
		template, helm string
		want           InstallOptions
	}{
		"none":                    {},
		"given":                   {"", "timeout: 10m, maxHistory: 5, skipSchemaValidation: true", InstallOptions{600, 5, true}},
		"under a second":          {"", "timeout: 1ms", InstallOptions{TimeoutSeconds: 1}},
		"a Job before an install": {hook("Job", "pre-install"), "", InstallOptions{TimeoutSeconds: 300}},
		"a Pod after an upgrade":  {hook("Pod", "pre-delete, post-upgrade"), "", InstallOptions{TimeoutSeconds: 300}},
		"turned off":              {hook("Job", "pre-install"), "timeout: 0s", InstallOptions{}},
		"a Job before a removal":  {hook("Job", "pre-delete"), "", InstallOptions{}},
		"a test":                  {hook("Pod", "test"), "", InstallOptions{}},
		"a hook that never runs":  {hook("Secret", "pre-install"), "", InstallOptions{}},
	} {
		t.Run(name, func(t *testing.T) {
			for _, kind := range []Kind{KindHelmOp, KindBundle} {
				object := chartObject(t, Request{HelmKind: kind}, "1.0.0", c.template, "repo: 'https://example.com', chart: app, "+c.helm)
				NewWithT(t).Expect(object.Spec.Helm.InstallOptions).To(Equal(c.want))
			}
		})
	}
}

func TestATimeoutThatSomeoneAddedIsNoEdit(t *testing.T) {
	object := builtAs(t, inRepository, "")
	object.Object["spec"].(map[string]any)["helm"].(map[string]any)["timeoutSeconds"] = 600
	written := summarizeWritten(readAs[liveObject](t, object))
	if written.Edited || written.Timeout.Minutes() != 10 {
		t.Errorf("got %+v", written)
	}
}

func TestChartsThatFleetCannotPull(t *testing.T) {
	for name, c := range map[string]struct {
		version, helm, mirror string
		want                  Kind
	}{
		"a plain OCI chart":      {"1.0.0", "repo: 'oci://example.com:5000/app'", "", KindHelmOp},
		"a plus in a registry":   {"1.0.0+b", "repo: 'oci://example.com/app'", "", KindBundle},
		"a plus in a repository": {"1.0.0+b", "repo: 'https://example.com', chart: app", "", KindHelmOp},
		"a plus in a mirror":     {"1.0.0+b", "repo: 'oci://example.com/app'", "https://example.com", KindHelmOp},
		"a tag":                  {"1.0.0", "chart: 'oci://example.com/app:1.0.0'", "", KindBundle},
		"a digest":               {"1.0.0", "repo: 'https://example.com', chart: app, sha256: 'SUM'", "", KindBundle},
		"a digest and a mirror":  {"1.0.0", "repo: 'https://example.com', chart: app, sha256: 'SUM'", "https://example.com", KindBundle},
	} {
		t.Run(name, func(t *testing.T) {
			object := chartObject(t, Request{HelmKind: KindHelmOp, MirrorURL: c.mirror}, c.version, "", c.helm)
			if object.Kind != string(c.want) || (len(object.Spec.Resources) > 0) != (c.want == KindBundle) {
				t.Errorf("got a %s with %d files", object.Kind, len(object.Spec.Resources))
			}
		})
	}
}

func TestHelmsWordsForATimeout(t *testing.T) {
	for message, want := range map[string]bool{
		"resource Deployment/a/b not ready. status: InProgress, message: Available: 0/1 context deadline exceeded": true,
		"context deadline exceeded": true,
		"client rate limiter Wait returned an error: context deadline exceeded":                                          true,
		"failed pre-install: resource Job/a/b not ready. status: InProgress, message: running context deadline exceeded": false,
		`Post "https://webhook": context deadline exceeded`:                                                              false,
	} {
		if got := reportOn(Written{Kind: KindBundle}, Deployment{Failure: message}, true); got.TimedOut != want || got.Fault != deliver.NotApplied {
			t.Errorf("%s: got %+v", message, got)
		}
	}
}
