// Package browser drives real Chromium through ChromeDriver. Each helper fails the test on an error.
package browser

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/fitout-dev/fitout/e2e/lab"
	"github.com/fitout-dev/fitout/internal/core/seq"
)

// elementKey is the name under which WebDriver gives an element's ID.
const elementKey = "element-6066-11e4-a52e-4f735466cecf"

// Keys for Press.
const (
	Enter = "\uE007"
	Tab   = "\uE004"
)

// Browser is one headless window.
type Browser struct {
	t       testing.TB
	lab     *lab.Lab
	session string
}

// Start skips the test if chromedriver or chromium is not on PATH, and with CI=true fails it.
func Start(t testing.TB, l *lab.Lab) *Browser {
	t.Helper()
	driver, noDriver := exec.LookPath("chromedriver")
	chromium, noChromium := exec.LookPath("chromium")
	if err := cmp.Or(noChromium, noDriver); err != nil && os.Getenv("CI") == "true" {
		t.Fatal(err)
	} else if err != nil {
		t.Skipf("skipped: %v; on Debian, install chromium and chromium-driver", err)
	}
	b := &Browser{t: t, lab: l}
	port, err := l.FreePort()
	b.must(err)
	_, err = l.Run("chromedriver", driver, []string{"--port=" + strconv.Itoa(port)}, nil)
	b.must(err)
	b.session = fmt.Sprintf("http://127.0.0.1:%d", port)
	b.must(l.Wait(t.Context(), "ChromeDriver", func(ctx context.Context) error { return lab.Probe(ctx, b.session+"/status") }))
	args := []string{
		"--headless", "--disable-gpu", "--disable-dev-shm-usage", "--no-first-run", "--hide-scrollbars",
		"--remote-debugging-pipe", // it then ends with its driver, also when the test is killed
		// It reaches nothing but loopback.
		"--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-proxy-server",
		"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // it does not start as root otherwise
	}
	var opened struct{ SessionID string }
	b.must(b.call(http.MethodPost, "/session", fields{"capabilities": fields{"alwaysMatch": fields{
		"goog:chromeOptions": fields{"binary": chromium, "args": args}, "goog:loggingPrefs": fields{"browser": "WARNING"},
	}}}, &opened))
	b.session += "/session/" + opened.SessionID
	t.Cleanup(func() { _ = b.call(http.MethodDelete, "", fields{}, nil) }) // the lab ends what is left
	b.Screen(1440, false)
	return b
}

// In returns the browser for use in a subtest.
func (b *Browser) In(t testing.TB) *Browser { return &Browser{t, b.lab, b.session} }

type fields = map[string]any

func (b *Browser) must(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

func (b *Browser) call(method, path string, body fields, result any) error {
	text, err := json.Marshal(body)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(context.Background(), method, b.session+path, bytes.NewReader(text))
	if err != nil {
		return err
	}
	response, err := (&http.Client{Timeout: 2 * time.Minute}).Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if text, err = io.ReadAll(response.Body); err != nil || response.StatusCode != http.StatusOK {
		return cmp.Or(err, fmt.Errorf("ChromeDriver answers %.400s", text))
	}
	return json.Unmarshal(text, &struct{ Value any }{result})
}

func (b *Browser) devTools(command string, parameters fields, result any) {
	b.t.Helper()
	b.must(b.call(http.MethodPost, "/goog/cdp/execute", fields{"cmd": command, "params": parameters}, result))
}

// Screen sets the window's width, and whether the system asks for dark colours.
func (b *Browser) Screen(width int, dark bool) {
	b.t.Helper()
	b.devTools("Emulation.setDeviceMetricsOverride", fields{"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": false}, nil)
	scheme := map[bool]string{false: "light", true: "dark"}[dark]
	b.devTools("Emulation.setEmulatedMedia", fields{"features": []fields{{"name": "prefers-color-scheme", "value": scheme}}}, nil)
}

// Open returns when the page has loaded.
func (b *Browser) Open(url string) {
	b.t.Helper()
	b.must(b.call(http.MethodPost, "/url", fields{"url": url}, nil))
}

// Eval stores the value of an expression in the page.
func (b *Browser) Eval(expression string, result any) {
	b.t.Helper()
	b.must(b.call(http.MethodPost, "/execute/sync", fields{"script": "return " + expression, "args": []string{}}, result))
}

// Await waits until what a CSS selector finds is in view and matches a regular expression, and returns its text on one line.
func (b *Browser) Await(selector, pattern string) (text string) {
	b.t.Helper()
	const script = `return [...document.querySelectorAll(arguments[0])].filter((e) => e.checkVisibility()).map((e) => e.innerText).join(" ")`
	b.must(b.lab.Wait(b.t.Context(), fmt.Sprintf("%s to show %q", selector, pattern), func(context.Context) error {
		err := b.call(http.MethodPost, "/execute/sync", fields{"script": script, "args": []string{selector}}, &text)
		if text = strings.Join(strings.Fields(text), " "); err == nil && !regexp.MustCompile(pattern).MatchString(text) {
			err = fmt.Errorf("it shows %q", text)
		}
		return err
	}))
	return text
}

// Click uses the mouse on the first link or button with a text that is inside the element with an ID, once there is one.
func (b *Browser) Click(id, text string) {
	b.t.Helper()
	path := fmt.Sprintf("//*[@id=%q]//*[self::a or self::button or self::option][normalize-space()=%q]", id, text)
	b.must(b.lab.Wait(b.t.Context(), "a click on "+text, func(context.Context) error {
		var element map[string]string
		if err := b.call(http.MethodPost, "/element", fields{"using": "xpath", "value": path}, &element); err != nil {
			return err
		}
		return b.call(http.MethodPost, "/element/"+element[elementKey]+"/click", fields{}, nil)
	}))
}

// Press types keys into whatever has the focus.
func (b *Browser) Press(keys string) {
	b.t.Helper()
	var strokes []fields
	for _, key := range keys {
		strokes = append(strokes, fields{"type": "keyDown", "value": string(key)}, fields{"type": "keyUp", "value": string(key)})
	}
	b.must(b.call(http.MethodPost, "/actions", fields{"actions": []fields{{"type": "key", "id": "keyboard", "actions": strokes}}}, nil))
}

// Complaints returns the warnings and errors in the console since the last call. A breach of the content security policy is one.
func (b *Browser) Complaints() []string {
	b.t.Helper()
	var entries []struct{ Message string }
	b.must(b.call(http.MethodPost, "/se/log", fields{"type": "browser"}, &entries))
	return seq.Map(entries, func(entry struct{ Message string }) string { return entry.Message })
}

// Look fails if the page is wider than a window, light and dark, wide and narrow. With SCREENSHOTS set, it saves each in that folder.
func (b *Browser) Look(name string) {
	b.t.Helper()
	defer b.Screen(1440, false)
	for _, width := range []int{1440, 390} {
		for _, dark := range []bool{false, true} {
			b.Screen(width, dark)
			var size struct{ Width, Height int }
			if b.Eval("{width: document.documentElement.scrollWidth, height: document.documentElement.scrollHeight}", &size); size.Width > width {
				b.t.Errorf("the page %s takes %d pixels of a window of %d", name, size.Width, width)
			}
			if folder := os.Getenv("SCREENSHOTS"); folder != "" {
				var shot struct{ Data []byte }
				clip := fields{"x": 0, "y": 0, "width": width, "height": min(size.Height, 2000), "scale": 1}
				b.devTools("Page.captureScreenshot", fields{"captureBeyondViewport": true, "clip": clip}, &shot)
				b.must(os.WriteFile(filepath.Join(folder, fmt.Sprintf("%s-%d-%s.png", name, width, map[bool]string{false: "light", true: "dark"}[dark])), shot.Data, 0o600))
			}
		}
	}
}
