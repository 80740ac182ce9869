package cli

import "testing"

func TestOnlyALongRunGetsMoreRoomForGarbage(t *testing.T) {
	const mib = 1 << 20
	for name, c := range map[string]struct {
		held, allocated uint64
		want            int
	}{
		"at the start":        {0, 0, 50},
		"one large input":     {100 * mib, 200 * mib, 50},
		"long and small":      {4 * mib, 5000 * mib, 50},
		"long":                {48 * mib, 5000 * mib, 150},
		"long and very large": {600 * mib, 5000 * mib, 50},
	} {
		if got := growth(ballastSize+c.held, c.allocated); got != c.want {
			t.Errorf("%s: the heap may grow by %d%%, want %d%%", name, got, c.want)
		}
	}
}
