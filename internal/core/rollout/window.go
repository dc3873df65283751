package rollout

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // the manager's image has no zone files
	"unicode"

	cron "github.com/netresearch/go-cron"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/core/seq"
)

// window is a v1alpha1.Window, parsed.
type window struct {
	// schedule reads a wall clock that is written as UTC, so the library never meets a change of the clocks.
	schedule cron.Schedule
	duration time.Duration
	zone     *time.Location
}

var (
	crontab = cron.MustNewParser(cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow | cron.Descriptor | cron.DowOrDom)
	macros  = []string{"@hourly", "@daily", "@weekly", "@monthly", "@yearly"}
)

func parseSchedule(text string) (cron.Schedule, error) {
	switch {
	case strings.Contains(text, "TZ="):
		return nil, fmt.Errorf("%q names a time zone; put that in timeZone", text)
	case len(strings.Fields(text)) != 5 && !slices.Contains(macros, text) || strings.HasPrefix(text, "@every"):
		return nil, fmt.Errorf(`%q is not a cron schedule; give minute, hour, day, month and weekday, such as "0 22 * * 1-4"`, text)
	}
	schedule, err := crontab.Parse(text)
	if err != nil {
		return nil, fmt.Errorf("%q is not a cron schedule: %w", text, err)
	}
	if schedule.Next(time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC)).IsZero() {
		return nil, fmt.Errorf("%q never comes; check its day and month", text)
	}
	return schedule, nil
}

func parseZone(name string) (*time.Location, error) {
	// Local, and a machine's own files such as localtime, would differ between the manager and the command line.
	if zone, err := time.LoadLocation(name); err == nil && name != "Local" && (name == "" || unicode.IsUpper(rune(name[0]))) {
		return zone, nil
	}
	return nil, fmt.Errorf("%q is not a time zone; give an IANA name such as Europe/Berlin", name)
}

// parseWindows reports each mistake under its field. Its result is of use only if there is none.
func parseWindows(field string, windows []v1alpha1.Window, report func(field string, err error)) []window {
	parsed := make([]window, len(windows))
	for i, given := range windows {
		w := &parsed[i]
		var err error
		if w.schedule, err = parseSchedule(given.Schedule); err != nil {
			report(fmt.Sprintf("%s[%d].schedule", field, i), err)
		}
		if w.zone, err = parseZone(given.TimeZone); err != nil {
			report(fmt.Sprintf("%s[%d].timeZone", field, i), err)
		}
		if w.duration = given.Duration.Duration; w.duration <= 0 {
			report(fmt.Sprintf("%s[%d].duration", field, i), errors.New("the window would never be open; give a length such as 4h"))
		}
	}
	return parsed
}

// parseAllWindows returns the windows of each wave, the last included.
func (p Policy) parseAllWindows(report func(field string, err error)) [][]window {
	all := slices.Repeat([][]window{parseWindows("spec.rollout.windows", p.Windows, report)}, len(p.Waves)+1)
	for i, wave := range p.Waves {
		if wave.Windows != nil {
			all[i] = parseWindows(fmt.Sprintf("spec.rollout.waves[%d].windows", i), wave.Windows, report)
		}
	}
	return all
}

// WindowMistakes reports what a schema cannot find in a set's windows.
func (p Policy) WindowMistakes(report func(field string, err error)) { p.parseAllWindows(report) }

// WindowMistake is the first of them, or nil.
func (p Policy) WindowMistake() (first error) {
	p.WindowMistakes(func(field string, err error) { first = cmp.Or(first, fmt.Errorf("%s: %w", field, err)) })
	return first
}

// opensAt is the zero time while one of the windows is open or if there are none, and else when the next opens, in its own zone.
func opensAt(windows []window, now time.Time) (next time.Time) {
	for _, w := range windows {
		start := w.startAfter(now.Add(-w.duration))
		if !start.After(now) {
			return time.Time{}
		}
		if next.IsZero() || start.Before(next) {
			next = start
		}
	}
	return next
}

func (w window) startAfter(moment time.Time) time.Time {
	for clock := w.clockAt(moment); ; {
		if clock = w.schedule.Next(clock); clock.IsZero() {
			return moment.Add(w.duration).AddDate(1, 0, 0) // further off than the library looks
		}
		if start := w.firstShows(clock); start.After(moment) {
			return start.In(w.zone)
		}
	}
}

func (w window) offsetAt(moment time.Time) time.Duration {
	_, seconds := moment.In(w.zone).Zone()
	return time.Duration(seconds) * time.Second
}

func (w window) clockAt(moment time.Time) time.Time { return moment.UTC().Add(w.offsetAt(moment)) }

// firstShows is when the zone's clocks first show a time, or jump past it. time.Date leaves both cases unspecified.
func (w window) firstShows(clock time.Time) time.Time {
	byOld := clock.Add(-w.offsetAt(clock.AddDate(0, 0, -1)))
	for _, moment := range []time.Time{byOld, clock.Add(-w.offsetAt(byOld))} {
		if w.clockAt(moment).Equal(clock) {
			return moment
		}
	}
	jump, _ := byOld.In(w.zone).ZoneBounds()
	return jump
}

// DescribeWindows is such as "0 22 * * 1-4" for 4h0m0s (Europe/Berlin).
func DescribeWindows(windows []v1alpha1.Window) string {
	return cmp.Or(strings.Join(seq.Map(windows, func(w v1alpha1.Window) string {
		return fmt.Sprintf("%q for %s (%s)", w.Schedule, w.Duration.Duration, cmp.Or(w.TimeZone, "UTC"))
	}), " or "), "any time")
}
