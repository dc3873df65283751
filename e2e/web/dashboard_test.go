//go:build e2e

package web

import (
	"encoding/json"
	"os/exec"
	"regexp"
	"strings"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fitout-dev/fitout/e2e/lab"
	"github.com/fitout-dev/fitout/e2e/rig"
)

var (
	// These are the parts of a query that are no metric's name: text, selectors, ranges, lists of labels and functions.
	notMetric = regexp.MustCompile(`"[^"]*"|\{[^}]*\}|\[[^\]]*\]|\b(by|on) \([^)]*\)|\w+ ?\(|\b(sum|max|or|and|unless)\b`)
	word      = regexp.MustCompile(`[a-z_]\w*`)
	labelUse  = regexp.MustCompile(`(\w+)(?:=~?|!=|!~)"|\bby \(([^)]*)\)|\{\{(\w+)\}\}`)
)

// checkDashboard finds each metric and label of the chart's dashboard among the manager's. A wave must be waiting.
func checkDashboard(w world) {
	text, err := exec.CommandContext(w.T.Context(), w.Kubernetes.Helm, "template", "fitout", rig.Repository("charts", "fitout"),
		"--set", "grafanaDashboard.enabled=true", "--show-only", "templates/dashboard.yaml").Output()
	w.Must(err)
	configMap := w.Decode(string(text))[0]
	w.Expect(configMap.GetLabels()).To(HaveKeyWithValue("grafana_dashboard", "1"))
	source, _, _ := unstructured.NestedString(configMap.Object, "data", "fitout.json")
	var dashboard struct {
		Panels []struct {
			Title   string
			Targets []struct{ Expr, LegendFormat string }
		}
	}
	w.Must(json.Unmarshal([]byte(source), &dashboard))
	w.Expect(dashboard.Panels).NotTo(BeEmpty())
	served, err := lab.Fetch(w.T.Context(), w.MetricsURL)
	w.Must(err)
	for _, panel := range dashboard.Panels {
		w.Expect(panel.Targets).NotTo(BeEmpty(), panel.Title)
		for _, query := range panel.Targets {
			w.Expect(query.Expr).To(ContainSubstring(`job="fitout-metrics"`))
			metrics := word.FindAllString(notMetric.ReplaceAllString(query.Expr, " "), -1)
			w.Expect(metrics).NotTo(BeEmpty(), query.Expr)
			known := "{job=,namespace=,pod=" // Prometheus adds these
			for _, metric := range metrics {
				series := regexp.MustCompile(`(?m)^` + metric + `[{ ].*`).Find(served)
				w.Expect(series).NotTo(BeEmpty(), "%s reads %s, which the manager does not serve", panel.Title, metric)
				known += string(series)
			}
			for _, use := range labelUse.FindAllStringSubmatch(query.Expr+query.LegendFormat, -1) {
				for _, label := range word.FindAllString(strings.Join(use[1:], " "), -1) {
					w.Expect(known).To(MatchRegexp(`[{,]`+label+`=`), "%s uses a label that its metrics lack", panel.Title)
				}
			}
		}
	}
}
