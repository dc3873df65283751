package cli_test

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"html"
	"io"
	"net"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	coordinationv1 "k8s.io/api/coordination/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/cli"
	"github.com/fitout-dev/fitout/internal/test/testenv"
)

// ui is a running "fitout ui", and a visitor who has opened its address.
type ui struct {
	*WithT
	t               *testing.T
	address, origin string
	visitor         *http.Client
}

func startUI(t *testing.T, stdin string, args ...string) ui {
	t.Helper()
	u, cmd := ui{WithT: NewWithT(t), t: t}, exec.CommandContext(t.Context(), "fitout", append([]string{"ui", "--no-browser", "--mirror", t.TempDir(), "--cache-dir", t.TempDir()}, args...)...)
	cmd.Stdin, cmd.Stderr, cmd.Cancel = strings.NewReader(stdin), t.Output(), func() error { return cmd.Process.Signal(os.Interrupt) }
	out, err := cmd.StdoutPipe()
	u.Expect(errors.Join(err, cmd.Start())).To(Succeed())
	t.Cleanup(func() {
		_ = cmd.Wait() // it reports the cancelled context
		u.Expect(cmd.ProcessState.ExitCode()).To(BeZero())
	})
	line, err := bufio.NewReader(out).ReadString('\n')
	u.Expect(line, err).To(MatchRegexp(`^http://127\.0\.0\.1:\d+/\?token=\w{26}\n$`))
	u.address = strings.TrimSpace(line)
	u.origin, _, _ = strings.Cut(line, "/?")
	jar, _ := cookiejar.New(nil) // it has no options to refuse
	u.visitor = &http.Client{Jar: jar}
	u.send(u.visitor, http.MethodGet, u.address, nil)
	return u
}

// answer has a page as it was sent, and as the words that it shows.
type answer struct {
	Code       int
	HTML, Text string
	Header     http.Header
}

var tags = regexp.MustCompile(`(?s)<style>.*</style>|<div [^>]* hidden>.*?</div>|</?(?:a|b|span|code)\b[^>]*>|(<[^>]*>)`)

func (u ui) send(from *http.Client, method, address string, form url.Values, header ...string) answer {
	u.t.Helper()
	request, err := http.NewRequestWithContext(u.t.Context(), method, address, strings.NewReader(form.Encode()))
	u.Expect(err).To(Succeed())
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for pair := range slices.Chunk(header, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	request.Host = cmp.Or(request.Header.Get("Host"), request.Host)
	response, err := from.Do(request)
	u.Expect(err).To(Succeed())
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	u.Expect(err).To(Succeed())
	text := regexp.MustCompile(`<[^>]*>`).ReplaceAllString(tags.ReplaceAllString(string(body), "$1"), " ")
	return answer{response.StatusCode, string(body), strings.Join(strings.Fields(html.UnescapeString(text)), " "), response.Header}
}

func (u ui) get(path string) answer { return u.send(u.visitor, http.MethodGet, u.origin+path, nil) }

// shows waits for a page to have a status code and to match a pattern.
func (u ui) shows(path string, code int, pattern string) (last answer) {
	u.t.Helper()
	u.Eventually(func() string {
		last = u.get(path)
		return fmt.Sprint(last.Code, " ", last.Text)
	}, "1m", "50ms").Should(MatchRegexp(fmt.Sprintf("^%d .*%s", code, pattern)), path)
	return last
}

const uiFiles = `---
{apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, metadata: {name: eu-1, namespace: prod, labels: {env: prod}}, spec: {topology: {classRef: {name: aws}, version: v1.34.0}}}
---
{apiVersion: v1, kind: Secret, metadata: {name: login, namespace: prod}, stringData: {values.yaml: "token: hunter2"}}
---
apiVersion: fitout.cluster.x-k8s.io/v1alpha1
kind: Addon
metadata: {name: app, namespace: prod}
spec:
  versions: [{version: 1.0.0, kubernetes: "<1.35"}]
  valuesFrom: [{secret: login}]
  warn: "<script>alert(1)</script>"
  steps: [{name: main, manifests: [{template: true, inline: "{apiVersion: v1, kind: ConfigMap, metadata: {name: app}, data: {token: {{ .Values.token }} }}"}]}]
---
{apiVersion: fitout.cluster.x-k8s.io/v1alpha1, kind: AddonSet, metadata: {name: base, namespace: prod}, spec: {clusters: {selector: {}}, addons: [{name: app}]}}
`

func TestUILetsInOnlyItsUser(t *testing.T) {
	u, stranger := startUI(t, uiFiles, "-f", "-"), &http.Client{}
	page := u.shows("/", 200, "prod/eu-1")
	u.Expect(page.Header.Get("Content-Security-Policy")).To(And(HavePrefix("default-src 'none'; script-src 'self'; style-src 'self';"), Not(ContainSubstring("unsafe"))))
	for _, path := range []string{"/", "/?token=", "/?token=wrong", "/changes", "/static/live.js", "/clusters/prod/eu-1", "/nowhere"} {
		refused := u.send(stranger, http.MethodGet, u.origin+path, nil)
		u.Expect(refused).To(And(HaveField("Code", 401), HaveField("Text", ContainSubstring("open the whole address")), HaveField("HTML", Not(ContainSubstring("eu-1")))), path)
	}
	_, port, _ := net.SplitHostPort(strings.TrimPrefix(u.origin, "http://"))
	for _, header := range [][]string{{"Host", "example.com:" + port}, {"Host", "127.0.0.1"}, {"Origin", "https://example.com"}, {"Origin", "http://127.0.0.1:1"}, {"Origin", "null"}} {
		for _, method := range []string{http.MethodGet, http.MethodPost} {
			u.Expect(u.send(u.visitor, method, u.address, nil, header...).Code).To(Equal(403), "%s with %v", method, header)
		}
	}
	u.Expect(u.send(u.visitor, http.MethodGet, u.origin, nil, "Origin", u.origin).Code).To(Equal(200))
	u.Expect(u.send(u.visitor, http.MethodPost, u.origin+"/sets/prod/base/pause?addon=app", nil).Code).To(Equal(404), "files have nothing to steer")

	for _, address := range []string{"0.0.0.0:0", ":0", "[::]:0", "192.0.2.1:80", "example.com:80", "127.0.0.1", strings.TrimPrefix(u.origin, "http://")} {
		var out strings.Builder
		u.Expect(cli.Run([]string{"ui", "--no-browser", "-f", "-", "--listen", address}, strings.NewReader(uiFiles), &out, &out)).To(Equal(2), address)
		u.Expect(out.String()).To(HavePrefix("error: --listen: "))
	}
}

func TestUIFollowsFiles(t *testing.T) {
	root := t.TempDir()
	write := func(path, text string) {
		path = filepath.Join(root, path)
		// As an editor does.
		NewWithT(t).Expect(errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(filepath.Join(root, "draft"), []byte(text), 0o600), os.Rename(filepath.Join(root, "draft"), path))).To(Succeed())
	}
	write("given/overlay/kustomization.yaml", "resources: [../../base]")
	write("base/kustomization.yaml", "resources: [all.yaml]")
	write("base/all.yaml", uiFiles)
	u := startUI(t, "", "-f", filepath.Join(root, "given"))
	for path, pattern := range map[string]string{
		"/":                   `prod/eu-1 aws · 1.34 planned 1/1 planned Planned: 1.0.0`,
		"/clusters/prod/eu-1": `Warning: <script>alert\(1\)</script> .* KubernetesMinor 1.34`,
		"/sets":               `prod/base`,
		"/sets/prod/base":     `app 1 cluster planned .* prod/eu-1`,
		"/versions":           `1.34 → 1.35 1 cluster 1 blocked app has no version for Kubernetes 1.35`,
	} {
		u.Expect(u.shows(path, 200, pattern).HTML).NotTo(Or(ContainSubstring("hunter2"), ContainSubstring("<script>"), MatchRegexp(`(src|href)="(\w+:|//)`)), path)
	}
	u.shows("/?label=a%3D%3D%3Db", 400, "is not a label selector")
	u.shows("/?page=99999999999999999999&state=Planned", 200, "prod/eu-1")
	u.shows("/clusters/prod/none", 404, "there is no Cluster prod/none")

	request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, u.origin+"/changes", nil) // the address has just worked
	response, err := u.visitor.Do(request)
	u.Expect(err).To(Succeed())
	defer response.Body.Close()
	events := gbytes.BufferReader(response.Body)
	u.Eventually(events, "1m").Should(gbytes.Say("data:"))
	u.Consistently(events, "1s").ShouldNot(gbytes.Say("data:"))
	write("base/all.yaml", strings.Replace(uiFiles, "1.0.0", "1.1.0", 1))
	u.Eventually(events, "8s").Should(gbytes.Say("data:"), "the heartbeat would take longer")
	u.shows("/", 200, "1.1.0")

	write("given/new/more.yaml", "apiVersion: v1\nkind: ConfigMap\ndata: [")
	u.shows("/", 200, `This plan is stale .*more.yaml:\d: .* 1.1.0`)
	write("given/new/more.yaml", `{apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, metadata: {name: bare, namespace: prod}, spec: {paused: false}}`)
	u.Expect(u.shows("/", 200, `app: fact unknown on prod/bare`).Text).NotTo(ContainSubstring("stale"))
}

const tenantRights = `---
{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: viewer}, rules: [{apiGroups: [cluster.x-k8s.io, fitout.cluster.x-k8s.io], resources: ["*"], verbs: [get, list, watch]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: viewer}, roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: viewer}, subjects: [{kind: User, name: viewer}]}
`

func TestUIOnAnAPIServer(t *testing.T) {
	m := management{NewWithT(t), t, testenv.Start(t)}
	apply := func(namespace, text string) {
		m.Expect(m.server.Apply(t.Context(), namespace, []byte(text))).To(Succeed())
	}
	admin := startUI(t, "", "--kubeconfig", m.server.Kubeconfig)
	admin.shows("/", 503, "A CRD is missing .* install fitout's chart")
	testenv.Install(t, m.server, testenv.Fitout())
	admin.shows("/sets", 503, "A CRD is missing .* install Cluster API")
	testenv.Install(t, m.server, testenv.CAPI("v1beta1"))
	admin.shows("/", 200, "No clusters .* create one")
	apply("prod", strings.ReplaceAll(liveCluster+liveSet+`{apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, metadata: {name: bare, namespace: dev}}`, "v1beta2", "v1beta1"))
	m.runOldBuiltin()
	admin.shows("/", 200, "prod/eu-1 ready 1/1 ready .* dev/bare unselected")

	// This user may list no Namespaces, and at first nothing at all.
	viewer := startUI(t, "", "--kubeconfig", m.server.Kubeconfig, "--as", "viewer", "-n", "prod,other")
	viewer.shows("/", 403, "refuses you .*forbidden.* name the namespaces that you may read")
	apply("prod", tenantRights)
	apply("other", tenantRights+`---
{apiVersion: cluster.x-k8s.io/v1beta1, kind: Cluster, metadata: {name: far}, spec: {topology: {class: aws, classNamespace: classes, version: v1.34.0}}}`)
	m.Expect(viewer.shows("/", 200, "Only the clusters in prod, other .* may not list the AddonSets in classes.* prod/eu-1 ready .* other/far").Text).NotTo(ContainSubstring("bare"))
	viewer.shows("/clusters/prod/eu-1", 200, "Health checks .*packageserver.* You may not list Events")
	m.Expect(viewer.shows("/sets/prod/base/pause?addon=olm", 200, "That cannot be done.*forbidden").HTML).NotTo(ContainSubstring("<form"))
	m.Expect(viewer.send(viewer.visitor, http.MethodPost, viewer.origin+"/sets/prod/base/pause?addon=olm", nil).Code).To(Equal(409))
	// One who may list them is shown what they may read there.
	apply("", `{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: names}, rules: [{apiGroups: [""], resources: [namespaces], verbs: [list, watch]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: names}, roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: names}, subjects: [{kind: User, name: viewer}]}`)
	startUI(t, "", "--kubeconfig", m.server.Kubeconfig, "--as", "viewer").shows("/", 200, "Only the clusters in other, prod .* prod/eu-1 ready")

	m.confirmOnlyWhatWasSeen(admin)

	// A manager that stops causes no event.
	apply("prod", fmt.Sprintf(`{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: fitout}, spec: {renewTime: %q}}`, time.Now().Add(-57*time.Second).UTC().Format(metav1.RFC3339Micro)))
	admin.shows("/", 200, "no manager on prod/eu-1")
	admin.shows("/sets", 200, "No manager runs")

	// Open watches outlive a right, so its loss shows after the restart below.
	m.Expect(m.server.Client.Delete(t.Context(), &rbacv1.RoleBinding{ObjectMeta: metav1.ObjectMeta{Namespace: "other", Name: "viewer"}})).To(Succeed())

	m.server.StopServer()
	admin.shows("/", 200, "connection to the management cluster is lost.* prod/eu-1")
	admin.shows("/sets/prod/base/resume?addon=olm", 200, "That cannot be done.*out of date")
	late := startUI(t, "", "--kubeconfig", m.server.Kubeconfig)
	late.shows("/", 503, "does not answer .* check your network")
	m.Expect(m.server.StartServer(t.Context())).To(Succeed())
	m.Expect(m.server.Client.Delete(t.Context(), &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: "prod", Name: "fitout"}})).To(Succeed())
	for _, u := range []ui{admin, viewer, late} {
		u.Eventually(func() string { return u.get("/").Text }, "1m", "50ms").Should(And(ContainSubstring("prod/eu-1 ready"), Not(ContainSubstring("stale"))))
	}
	m.Expect(viewer.shows("/", 200, "Only the clusters in prod are shown").Text).NotTo(ContainSubstring("other/far"))
}

func (m management) confirmOnlyWhatWasSeen(u ui) {
	const path = "/sets/prod/base/pause?addon=olm"
	set := &v1alpha1.AddonSet{}
	annotations := func() map[string]string {
		m.Expect(m.server.Client.Get(m.t.Context(), client.ObjectKey{Namespace: "prod", Name: "base"}, set)).To(Succeed())
		return set.Annotations
	}
	seen := func(a answer) url.Values {
		return url.Values{"seen": regexp.MustCompile(`name="seen" value="(\w+)"`).FindStringSubmatch(a.HTML)[1:]}
	}
	asked := u.shows(path, 200, "Pause the rollout")
	m.Expect(annotations()).To(BeEmpty(), "looking changes nothing")

	earlier := set.Status.Addons[0].Revision
	moveTo := func(revision string) {
		set.Status.Addons[0].Revision = revision
		m.Expect(m.server.Client.Status().Update(m.t.Context(), set)).To(Succeed())
		u.shows("/sets/prod/base", 200, "Revision "+revision)
	}
	moveTo("v1-newer")
	overtaken := u.send(u.visitor, http.MethodPost, u.origin+path, seen(asked))
	m.Expect(overtaken).To(And(HaveField("Code", 409), HaveField("Text", ContainSubstring("Nothing was done"))))
	m.Expect(annotations()).To(BeEmpty())
	moveTo(earlier)
	m.Expect(u.send(u.visitor, http.MethodPost, u.origin+path, seen(asked)).Text).To(ContainSubstring("Done olm: paused"))
	m.Expect(annotations()).To(HaveKeyWithValue(v1alpha1.HoldAnnotation, "olm"))
}
