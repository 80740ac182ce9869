package config

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// Forever is longer than any age. Compare ages with it; adding to it overflows.
const Forever = time.Duration(math.MaxInt64)

const (
	day             = 24 * time.Hour
	durationPattern = `^([0-9]+) ?([hdwyHDWY])$`
)

// FormatDuration writes a duration as the config does: 90d, 12h or forever.
func FormatDuration(d time.Duration) string {
	switch {
	case d == Forever:
		return "forever"
	case d > 0 && d%(365*day) == 0:
		return fmt.Sprintf("%dy", d/(365*day))
	case d%day == 0:
		return fmt.Sprintf("%dd", d/day)
	}
	return fmt.Sprintf("%dh", d/time.Hour)
}

// FormatDay writes the day of a moment in UTC.
func FormatDay(moment time.Time) string { return moment.UTC().Format(time.DateOnly) }

// FormatEnd ends a sentence about a period that is still running.
func FormatEnd(start time.Time, period time.Duration) string {
	if period == Forever {
		return "never ends"
	}
	return "runs until " + start.Add(period).UTC().Format("2006-01-02 15:04 MST")
}

var durationSyntax = lazyRegexp(durationPattern)

func parseDuration(text string) (time.Duration, error) {
	if strings.EqualFold(text, "forever") {
		return Forever, nil
	}
	parts := durationSyntax().FindStringSubmatch(strings.ToLower(text))
	if parts == nil {
		return 0, fmt.Errorf("%q is not a duration: write it like 12h, 90d, 2w, 1y or forever", text)
	}
	unit := map[string]time.Duration{"h": time.Hour, "d": day, "w": 7 * day, "y": 365 * day}[parts[2]]
	count, err := strconv.ParseInt(parts[1], 10, 64)
	if err != nil || count > int64(Forever/unit) {
		return 0, fmt.Errorf("%q is too long to count: write forever", text)
	}
	return time.Duration(count) * unit, nil
}
