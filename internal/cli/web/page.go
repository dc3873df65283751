package web

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"time"
	"unicode"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/cli/diff"
	"github.com/fitout-dev/fitout/internal/core/health"
	"github.com/fitout-dev/fitout/internal/core/rollout"
	"github.com/fitout-dev/fitout/internal/core/seq"
	"github.com/fitout-dev/fitout/internal/core/status"
	"github.com/fitout-dev/fitout/internal/core/style"
	"github.com/fitout-dev/fitout/internal/core/words"
	"github.com/fitout-dev/fitout/internal/kube/follow"
)

var (
	//go:embed static
	assets embed.FS
	//go:embed templates
	templateFiles embed.FS
	//go:embed static/style.css
	styleSheet string
)

// templates are parsed when first needed, since every command and every sandbox starts from this binary.
var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"count": words.Count, "some": words.Some, "join": strings.Join, "key": keyOf, "problem": status.IsProblem, "checked": checked,
		"age": age, "fleet": fleetURL, "percent": percent, "sentence": sentence, "spaced": spaced, "tone": toneClass, "clock": clock, "phase": phase,
		"requested": rollout.OnRequest,
	}).ParseFS(templateFiles, "templates/*.html"))
})

// page is one answer.
type page struct {
	template string
	// code is 200 if left zero. redirect, if set, is sent in place of the page.
	code     int
	redirect string

	// Section is the tab that it belongs to.
	Title, Section string
	// Still keeps it from updating by itself.
	Still bool
	// Body is for its template, which also gets the rest.
	Body   any
	Source string
	Files  bool
	State  *state
}

func (p page) write(w http.ResponseWriter) {
	var text bytes.Buffer
	for _, part := range []string{"top", p.template, "bottom"} {
		if err := templates().ExecuteTemplate(&text, part, p); err != nil {
			http.Error(w, fmt.Sprintf("fitout cannot draw this page: %v; report this as a bug", err), http.StatusInternalServerError)
			return
		}
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(cmp.Or(p.code, http.StatusOK))
	_, _ = text.WriteTo(w) // the browser has gone if this fails
}

func obstaclePage(obstacle *status.Blocker) page {
	p := page{template: "obstacle", code: http.StatusServiceUnavailable, Title: "The management cluster does not answer", Body: obstacle}
	switch obstacle.Reason {
	case follow.ReasonNotInstalled:
		p.Title = "A CRD is missing"
	case follow.ReasonRefused:
		p.Title, p.code = "The management cluster refuses you", http.StatusForbidden
	}
	return p
}

func notFound(what, name string) page {
	return page{template: "obstacle", code: http.StatusNotFound, Title: "Not found", Body: &status.Blocker{
		Message: "there is no " + what + " " + name + " that you may see", Next: "check the name, or look for it under Fleet or Sets",
	}}
}

// standalone is a page that carries its style sheet. It has a diff or a refusal.
type standalone struct {
	Title   string
	Diff    *change
	Refusal *status.Blocker
	Policy  string
	Style   template.CSS
}

var standalonePolicy = func() string {
	hash := sha256.Sum256([]byte(styleSheet))
	return "default-src 'none'; style-src 'sha256-" + base64.StdEncoding.EncodeToString(hash[:]) + "'; base-uri 'none'; form-action 'none'"
}()

func writeStandalone(out io.Writer, p standalone) error {
	p.Policy, p.Style = standalonePolicy, template.CSS(styleSheet)
	return templates().ExecuteTemplate(out, "standalone", p)
}

// WriteDiff writes a report as one page that loads nothing and runs no script.
func WriteDiff(out io.Writer, report *diff.Report, full bool) error {
	return writeStandalone(out, standalone{Title: "fitout diff", Diff: &change{Report: report, Entries: report.Entries(full)}})
}

// firstThose keeps the order otherwise.
func firstThose[T any](items []T, urgent func(T) bool) []T {
	return append(seq.Filter(items, urgent), seq.Filter(items, func(item T) bool { return !urgent(item) })...)
}

func age(since time.Time) string { return duration.ShortHumanDuration(max(time.Since(since), 0)) }

func clock(at time.Time) string { return at.Local().Format("15:04:05 MST") }

func checked(check v1alpha1.ObjectReference) string {
	return health.Check{ObjectReference: check}.Describe()
}

func percent(part, whole int) string {
	return fmt.Sprintf("%.2f%%", 100*float64(part)/float64(max(whole, 1)))
}

// sentence turns advice, which is written to follow a semicolon, into a sentence of its own.
func sentence(text string) string {
	if text == "" {
		return ""
	}
	first, size := utf8.DecodeRuneInString(text)
	return string(unicode.ToUpper(first)) + strings.TrimSuffix(text[size:], ".") + "."
}

var wordStart = regexp.MustCompile(`([a-z])([A-Z])`)

// spaced turns RolledBack into "rolled back".
func spaced(name any) string {
	return strings.ToLower(wordStart.ReplaceAllString(fmt.Sprint(name), "$1 $2"))
}

// phase also has words for an entry with a mistake, and for one that no manager has seen.
func phase(entry v1alpha1.EntryStatus) string {
	if entry.Error != "" {
		return "Invalid"
	}
	return cmp.Or(string(entry.Phase), string(v1alpha1.StateUnknown))
}

func toneClass(tone style.Tone) string {
	return map[style.Tone]string{style.Green: "added", style.Red: "removed", style.Yellow: "changed", style.Cyan: "place", style.Faint: "faint"}[tone]
}
