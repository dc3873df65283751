package rollout_test

import (
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/rollout"
)

func window(schedule string, duration time.Duration, zone string) v1alpha1.Window {
	return v1alpha1.Window{Schedule: schedule, Duration: metav1.Duration{Duration: duration}, TimeZone: zone}
}

func waitAt(now time.Time, windows ...v1alpha1.Window) rollout.Wait {
	set := &v1alpha1.AddonSet{Spec: v1alpha1.AddonSetSpec{Rollout: &v1alpha1.Rollout{Windows: windows}}}
	running := v1alpha1.Assignment{Name: addon, Installed: true, Target: v1alpha1.Target{Revision: "v1-a"}}
	return rollout.WaitOf(set, nil, running, v1alpha1.QueuedChange{Target: &v1alpha1.Target{Revision: "v1-b"}}, true, now)
}

func TestWhenAWindowOpens(t *testing.T) {
	const open, berlin = "", "Europe/Berlin"
	weeknights, night := window("0 22 * * 1-4", 4*time.Hour, berlin), window("30 2 * * *", 20*time.Minute, berlin)
	// In 2026 Berlin's clocks skip 02:00 to 03:00 on 29 March, and repeat that hour on 25 October.
	for name, test := range map[string]struct {
		window    v1alpha1.Window
		now, want string
	}{
		"just before":                 {weeknights, "2026-01-05T21:59:59.5+01:00", "2026-01-05T22:00:00+01:00"},
		"its first moment":            {weeknights, "2026-01-05T22:00:00+01:00", open},
		"on into Friday":              {weeknights, "2026-01-09T01:59:59+01:00", open},
		"its end, and the weekend":    {weeknights, "2026-01-09T02:00:00+01:00", "2026-01-12T22:00:00+01:00"},
		"across a change of clocks":   {weeknights, "2026-03-28T12:00:00+01:00", "2026-03-30T22:00:00+02:00"},
		"UTC is the default":          {window("@daily", time.Hour, ""), "2026-01-05T00:30:00+01:00", "2026-01-05T00:00:00Z"},
		"a day or a weekday":          {window("0 0 20 * 3", time.Hour, ""), "2026-01-05T12:00:00Z", "2026-01-07T00:00:00Z"},
		"Sunday as 7":                 {window("0 0 * * 7", time.Hour, ""), "2026-01-05T12:00:00Z", "2026-01-11T00:00:00Z"},
		"a leap day":                  {window("0 0 29 2 *", time.Hour, ""), "2026-01-05T12:00:00Z", "2028-02-29T00:00:00Z"},
		"a skipped start":             {night, "2026-03-29T01:00:00+01:00", "2026-03-29T03:00:00+02:00"},
		"which lasts as long":         {night, "2026-03-29T03:19:59+02:00", open},
		"and no longer":               {night, "2026-03-29T03:20:00+02:00", "2026-03-30T02:30:00+02:00"},
		"a repeated start":            {night, "2026-10-25T01:00:00+02:00", "2026-10-25T02:30:00+02:00"},
		"is open the first time":      {night, "2026-10-25T02:40:00+02:00", open},
		"and not the second":          {night, "2026-10-25T02:40:00+01:00", "2026-10-26T02:30:00+01:00"},
		"hours are real in spring":    {window("0 0 * * *", 4*time.Hour, berlin), "2026-03-29T04:59:00+02:00", open},
		"and in autumn":               {window("0 0 * * *", 4*time.Hour, berlin), "2026-10-25T03:00:00+01:00", "2026-10-26T00:00:00+01:00"},
		"a skipped start in the west": {window("30 2 * * *", time.Minute, "America/New_York"), "2026-03-08T01:00:00-05:00", "2026-03-08T03:00:00-04:00"},
		"a repeated one in the west":  {window("30 1 * * *", time.Minute, "America/New_York"), "2026-11-01T00:00:00-04:00", "2026-11-01T01:30:00-04:00"},
		"a skipped midnight":          {window("0 0 * * 0", time.Hour, "America/Santiago"), "2026-09-05T12:00:00-04:00", "2026-09-06T01:00:00-03:00"},
		"half an hour skipped":        {window("15 2 * * *", time.Hour, "Australia/Lord_Howe"), "2026-10-04T01:00:00+10:30", "2026-10-04T02:30:00+11:00"},
	} {
		now, err := time.Parse(time.RFC3339, test.now)
		if err != nil {
			t.Fatal(err)
		}
		wait, got := waitAt(now, test.window), open
		if wait.Holds() {
			got = wait.OpensAt.Format(time.RFC3339)
		}
		if got != test.want || wait.Mistake != nil {
			t.Errorf("%s: it opens at %q, want %q; %v", name, got, test.want, wait.Mistake)
		}
	}
}

func TestTheFirstOfSeveralWindows(t *testing.T) {
	noon := time.Date(2026, 1, 5, 12, 0, 0, 0, time.UTC)
	late, early := window("0 20 * * *", time.Hour, ""), window("0 23 * * *", time.Hour, "Asia/Tokyo")
	if got := waitAt(noon, late, early).OpensAt; !got.Equal(noon.Add(2 * time.Hour)) {
		t.Errorf("it opens at %s", got)
	}
	if wait := waitAt(noon.Add(8*time.Hour), early, late); wait.Holds() {
		t.Errorf("it waits for %s", wait)
	}
}

func TestABadWindowHoldsChanges(t *testing.T) {
	const hour = time.Hour
	for bad, want := range map[v1alpha1.Window]string{
		window("0 25 * * *", hour, ""):                   `[1].schedule: "0 25 * * *" is not a cron schedule`,
		window("0 0 22 * * *", hour, ""):                 "give minute, hour, day, month and weekday",
		window("nightly", hour, ""):                      "is not a cron schedule",
		window(" ", hour, ""):                            "is not a cron schedule",
		window("@every 1h", hour, ""):                    "is not a cron schedule",
		window("@every 1h a b c", hour, ""):              "is not a cron schedule",
		window("TZ=Asia/Tokyo 0 1 * * *", hour, ""):      "put that in timeZone",
		window("CRON_TZ=Asia/Tokyo", hour, ""):           "put that in timeZone",
		window("0 0 30 2 *", hour, ""):                   "never comes",
		window("0 0 * * *", hour, "Local"):               `[1].timeZone: "Local" is not a time zone`,
		window("0 0 * * *", hour, "localtime"):           "is not a time zone",
		window("0 0 * * *", hour, "Europe/Belrin"):       "is not a time zone",
		window("0 0 * * *", hour, "Europe/../Asia/Baku"): "is not a time zone",
		window("0 0 * * *", 0, ""):                       "[1].duration: the window would never be open",
	} {
		wait := waitAt(time.Unix(0, 0), window("* * * * *", hour, ""), bad)
		if wait.Reason() != v1alpha1.ReasonInvalidWindow || !strings.Contains(wait.String(), want) {
			t.Errorf("%+v waits for %s, want %q", bad, wait, want)
		}
	}
}
