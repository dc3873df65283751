//go:build e2e

// Package web tests the web view in real Chromium, against the manager and real Fleet.
package web

import (
	"encoding/base64"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/e2e/lab"
	"github.com/fitout-dev/fitout/e2e/lab/browser"
	"github.com/fitout-dev/fitout/e2e/rig"
)

const (
	canary, eu, us = "prod/canary", "prod/eu-1", "prod/us-1"
	secretValue    = "hunter2-of-the-vault"
	// markup is what an agent reports. It must be shown, and not obeyed.
	markup = `admission webhook denied the request: <img src=x onerror="document.title='taken'"><b>no</b>`
)

const definitions = `---
{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {values.yaml: "token: ` + secretValue + `"}}
---
apiVersion: fitout.cluster.x-k8s.io/v1alpha1
kind: Addon
metadata: {name: dns}
spec:
  namespace: default
  versions: [{version: v1.12.0, kubernetes: "<1.35"}]
  steps: [{name: main, manifests: [{inline: "{apiVersion: v1, kind: ConfigMap, metadata: {name: dns}}"}]}]
---
apiVersion: fitout.cluster.x-k8s.io/v1alpha1
kind: Addon
metadata: {name: shop}
spec:
  namespace: default
  dependsOn: [dns, cni]
  versions: [{version: v2.0.0}, {version: v2.1.0}]
  valuesFrom: [{secret: login}]
  steps:
    - name: main
      manifests:
        - {template: true, inline: "{apiVersion: v1, kind: ConfigMap, metadata: {name: shop}, data: {image: 'shop:{{ .Version }}'}}"}
        - {template: true, inline: "{apiVersion: v1, kind: Secret, metadata: {name: shop}, stringData: {token: '{{ .Values.token }}-{{ .Version }}'}}"}
`

func set(version string) string {
	return `{apiVersion: fitout.cluster.x-k8s.io/v1alpha1, kind: AddonSet, metadata: {name: base}, spec: {clusters: {selector: {}},
  addons: [{name: aws-ccm}, {name: calico}, {name: dns}, {name: shop, version: ` + version + `}],
  rollout: {maxInFlight: 2, waves: [{name: canary, selector: {matchLabels: {env: canary}}}, {name: prod, selector: {matchLabels: {env: prod}}, approval: Manual}]}}}`
}

type world struct {
	*rig.Rig
	*browser.Browser
	*WithT
	agents *lab.Agents
	origin string
}

func TestWebView(t *testing.T) {
	// The dashboard reads the election's metric, and the Lease must outlast the stop of the API server.
	r := rig.Start(t, rig.Options{ManagerArgs: []string{"--leader-elect", "--leader-elect-lease-duration=5m"}})
	b := browser.Start(t, r.Lab)
	simulated, err := r.SimulateClusters(func(d lab.Delivery) (outcome lab.Outcome) {
		if of(d, us, "dns") {
			outcome.ApplyError = markup
		}
		return outcome
	})
	r.Must(err)
	ui, address, err := r.RunUI(t.Context(), r.Binary, "--mirror", r.Mirror.URL, "--cache-dir", t.TempDir())
	r.Must(err)
	origin, _, _ := strings.Cut(address, "/?")

	b.Open(address)
	b.Await("main", "No clusters")
	b.Look("empty")
	r.Apply("prod", definitions+"---\n"+set("v2.0.0"))
	for key, env := range map[string]string{canary: "canary", eu: "prod", us: "prod"} {
		r.AddCluster(rig.Cluster{Key: key, Labels: map[string]string{"env": env}, Version: map[string]string{"prod": "v1.33.4"}[env]}, nil)
		r.Must(simulated.Attach(t.Context(), rig.Key(key)))
	}

	for _, step := range []struct {
		name string
		run  func(world)
	}{
		{"find a failed cluster's cause", findCause},
		{"filter by keyboard", filterByKeyboard},
		{"open a diff as a page", openDiff},
		{"watch a rollout and approve its wave", watchAndApprove},
		{"undo it", undo},
		{"lose the management cluster", loseManagementCluster},
	} {
		if !t.Run(step.name, func(t *testing.T) {
			w := world{r.In(t), b.In(t), NewWithT(t), simulated.Agents, origin}
			step.run(w)
			w.Expect(w.Complaints()).To(BeEmpty())
		}) {
			return
		}
	}

	ui.Kill()
	b.Await("#lost", "connection to fitout ui is lost")
}

// withoutReload fails if the page is loaded again during act.
func (w world) withoutReload(act func()) {
	w.Eval("window.same = true", nil)
	act()
	var same bool
	w.Eval("window.same", &same)
	w.Expect(same).To(BeTrue(), "the page was loaded again")
}

// lookWithoutSecret also checks all that the server has sent, shown or not.
func (w world) lookWithoutSecret(name string) {
	var page string
	w.Eval("document.documentElement.outerHTML", &page)
	w.Expect(page).NotTo(Or(ContainSubstring(secretValue), ContainSubstring(base64.StdEncoding.EncodeToString([]byte(secretValue))[:20])))
	w.Look(name)
}

func of(d lab.Delivery, cluster, addon string) bool {
	return d.Cluster.String() == cluster && d.Labels[v1alpha1.AddonLabel] == addon
}

func findCause(w world) {
	w.Await(".tiles", `^failed 1 ready 2$`)
	w.Await("#causes", "dns: apply failed on prod/us-1 .*"+regexp.QuoteMeta(markup))
	w.Await("tbody tr:first-child", `^prod/us-1 .*failed 2/4 ready .*v1.12.0 failed`)
	w.lookWithoutSecret("fleet")
	w.Click("causes", us)
	w.Await("#blocker", regexp.QuoteMeta(markup)+" It holds up shop. Next: fix what is refused")
	w.Await(`[id="addon/dns"]`, `Steps Failed: main Bundle/us-1-dns-main.* Events .*Warning: dns: step main`)
	w.Await(`[id="addon/calico"]`, `Health checks .*DaemonSet calico-system/calico-node`)
	w.Await("#facts", `KubernetesMinor 1.33 .*Region eu-west-1`)
	var found struct {
		Injected int
		Order    []string
	}
	w.Eval(`{injected: document.querySelectorAll("main img").length, order: [...document.querySelectorAll("#order a")].map((a) => a.ariaLabel)}`, &found)
	w.Expect(found.Injected).To(BeZero())
	w.Expect(found.Order).To(ContainElement(MatchRegexp(`^shop: Waiting, after (dns, calico|calico, dns)$`)))
	w.lookWithoutSecret("cluster")
	w.withoutReload(func() {
		w.agents.SetOutcome(nil)
		w.Await("#heading", "ready 4/4")
	})
}

func filterByKeyboard(w world) {
	w.Open(w.origin)
	w.withoutReload(func() {
		w.Press("/eu-")
		w.Await("tbody th a", "^prod/eu-1$")
		w.Press("x") // the update has left the field its focus and its text
		w.Await("main", "No cluster passes")
	})
	var query string
	w.Eval("location.search", &query)
	w.Expect(query).To(Equal("?q=eu-x"))

	w.Open(w.origin + "/?label=env%3Dcanary")
	w.Await("tbody th a", "^prod/canary$")
	for focus, presses := "", 0; focus != canary; presses++ {
		w.Expect(presses).To(BeNumerically("<", 30), "Tab does not lead to the cluster")
		w.Press(browser.Tab)
		w.Eval("document.activeElement.textContent", &focus)
	}
	w.Press(browser.Enter)
	w.Await("h1", canary)
}

func (w world) awaitVersions(want ...string) {
	for i, cluster := range []string{canary, eu, us} {
		w.AwaitAddon(cluster, "shop", "running "+want[i], func(s v1alpha1.AddonStatus) bool { return s.Version == want[i] && s.Health == v1alpha1.StateReady })
	}
}

func watchAndApprove(w world) {
	const card, first, second = "rollout/shop", `[id="wave/shop/canary"]`, `[id="wave/shop/prod"]`
	w.Open(w.origin + "/sets/prod/base")
	w.withoutReload(func() {
		w.agents.SetOutcome(func(d lab.Delivery) lab.Outcome { return lab.Outcome{Hold: of(d, canary, "shop")} })
		w.Apply("prod", set("v2.1.0"))
		w.Await(first, "1 changing prod/canary")
		w.Await(second, "2 queued prod/eu-1 prod/us-1$")
		w.agents.SetOutcome(nil)
		w.Await(first, "1 done prod/canary")
		w.Await(second, "Waits for approval")
		w.Await(`[id="change/shop"]`, `Update shop v2.0.0 → v2.1.0.* ConfigMap default/shop .*content hidden`)
	})
	w.lookWithoutSecret("set")
	checkDashboard(w)

	w.Open(w.origin + "/versions")
	w.Await(`[id="spread/shop"]`, "v2.1.0 1 cluster prod/canary v2.0.0 2 clusters prod/eu-1, prod/us-1")
	w.Await("#upgrades", `1.33 → 1.34 2 clusters 2 can go 1.34 → 1.35 1 cluster 1 blocked dns has no version for Kubernetes 1.35`)
	w.lookWithoutSecret("versions")
	w.Click("spread/shop", "2 clusters")
	w.Await("tbody th a", "^prod/eu-1 prod/us-1$")
	w.Open(w.origin + "/sets")
	w.lookWithoutSecret("sets")
	w.Click("main", "prod/base")

	w.confirm(card, "Pause", "prod/eu-1 prod/us-1", "shop: paused")
	w.confirm(card, "Resume", "prod/eu-1 prod/us-1", "shop: no longer paused")
	w.awaitVersions("v2.1.0", "v2.0.0", "v2.0.0")
	w.confirm(card, "Approve wave prod", "prod/eu-1 prod/us-1", "is approved for wave prod")
	w.withoutReload(func() { w.Await(`[id="rollout/shop"] summary`, "3 of 3 ready complete") })
	w.awaitVersions("v2.1.0", "v2.1.0", "v2.1.0")
}

// confirm presses a button, reads which clusters it touches, and goes ahead.
func (w world) confirm(card, button, touched, answer string) {
	w.Click(card, button)
	w.Await("#touched", "^"+touched+"$")
	w.Look("confirm")
	w.Click("main", "Confirm")
	w.Await("#done", answer)
}

func undo(w world) {
	w.Open(w.origin + "/sets/prod/base#rollout/shop")
	w.confirm("rollout/shop", "Undo", "prod/canary prod/eu-1 prod/us-1", "shop: going back from revision")
	w.withoutReload(func() {
		w.Await(`[id="rollout/shop"]`, "rolled back .*1 rolled back prod/canary .*2 rolled back prod/eu-1 prod/us-1")
	})
	w.awaitVersions("v2.0.0", "v2.0.0", "v2.0.0")
	w.lookWithoutSecret("rolled-back")
}

func loseManagementCluster(w world) {
	w.Open(w.origin)
	w.withoutReload(func() {
		w.Management.StopServer()
		w.Await("#stale", "connection to the management cluster is lost, so this page is stale since")
		w.Await("tbody th a", canary)
		w.Look("stale")
		w.Must(w.Management.StartServer(w.T.Context()))
		w.Await("#stale", "^$")
		w.AddCluster(rig.Cluster{Key: "dev/new"}, nil)
		w.Await("tbody th a", "dev/new")
	})
}

// openDiff opens the page from a file, as a reviewer opens a pull request's artefact.
func openDiff(w world) {
	changed := strings.Replace(definitions, "metadata: {name: dns}}", "metadata: {name: dns}, data: {note: '<script>alert(1)</script>'}}", 1)
	changed = strings.NewReplacer("kind: Addon\nmetadata: {", "kind: Addon\nmetadata: {namespace: prod, ", "{name: login}", "{name: login, namespace: prod}").Replace(changed)
	output, page := w.Fitout(changed, "diff", "--live", "--to", "-", "--addon", "dns", "--mirror", w.Mirror.URL, "-o", "html"), filepath.Join(w.T.TempDir(), "diff.html")
	w.Expect(output.Code).To(Equal(1), output.Stderr)
	w.Must(os.WriteFile(page, []byte(output.Stdout), 0o600))
	w.Open("file://" + page)
	w.Await("main", `Add-ons change on 3 of 3 clusters.* wave canary: prod/canary .*\+ note: '?<script>alert\(1\)</script>`)
	var found struct {
		Loaded int
		Layout string
	}
	w.Eval(`{loaded: performance.getEntriesByType("resource").length + document.scripts.length, layout: getComputedStyle(document.querySelector("main")).display}`, &found)
	w.Expect(found).To(And(HaveField("Loaded", 0), HaveField("Layout", "flex")), "its policy must let its own style in, and nothing else")
	w.lookWithoutSecret("diff")
}
