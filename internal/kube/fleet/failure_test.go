package fleet

import (
	"testing"

	"github.com/Masterminds/semver/v3"
	. "github.com/onsi/gomega"
	fleetapi "github.com/rancher/fleet/pkg/apis/fleet.cattle.io/v1alpha1"

	"github.com/fitout-dev/fitout/internal/core/deliver"
)

func TestFailuresAreToldApart(t *testing.T) {
	for message, want := range map[string]deliver.Fault{
		"failed to read helm repo from https://charts.example.com/index.yaml, error code: 503": deliver.AgentLacksChart,
		`Get "https://charts.example.com/index.yaml": dial tcp: connection refused`:            deliver.AgentLacksChart,
		"could not get a chart version: no chart version found for app-1.0.0":                  deliver.AgentLacksChart,
		"gzip: invalid header":                                      deliver.AgentLacksChart,
		"unexpected EOF":                                            deliver.AgentLacksChart,
		"cannot re-use a name that is still in use":                 deliver.Interrupted,
		"parse error at (app/templates/all.yaml:3): unexpected EOF": deliver.NotApplied,
		`admission webhook "policy.example.com" denied the request`: deliver.NotApplied,
		`Deployment.apps "app" is invalid: spec.selector: Invalid value: {}: field is immutable`: deliver.NotApplied,
		`namespaces "app" not found`:                    deliver.NotApplied,
		`contents.fleet.cattle.io "s-bf7e90" not found`: deliver.NoFault,
		"": deliver.NoFault,
	} {
		report := reportOn(Written{Kind: KindHelmOp}, Deployment{Failure: message}, true)
		NewWithT(t).Expect(report.Fault).To(Equal(want), message)
		NewWithT(t).Expect(report.Retrying).To(Equal(want == deliver.NoFault && message != ""), message)
	}
}

func TestAChartsBundleCannotBeInstalledEmpty(t *testing.T) {
	g := NewWithT(t)
	for _, kind := range []Kind{KindHelmApp, KindHelmOp} {
		commit := mustBuild(t, inRepository, "", asKind(kind)).Object.Spec.Labels[fleetapi.CommitLabel]
		g.Expect(len(commit)).To(BeNumerically(">", 12), "the agent ignores a shorter commit")
		madeUp := "v0.0.0+git-" + commit[:12]
		g.Expect(semver.NewVersion(madeUp)).Error().To(HaveOccurred())
		g.Expect(explain(`validation: chart.metadata.version "` + madeUp + `" is invalid`)).To(ContainSubstring("without its chart"))
	}
	manifests := mustBuild(t, "{name: s, manifests: [{inline: '{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}'}]}", "", asKind(KindHelmOp))
	g.Expect(manifests.Object.Labels).NotTo(HaveKey(fleetapi.CommitLabel), "plain manifests need the chart that the agent makes up")
}
