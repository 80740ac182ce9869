package trial

import "github.com/schemagate/schemagate/internal/finding"

// Rollout is the order in which a change can be deployed safely.
type Rollout string

// The rollout orders.
const (
	AnyOrder       Rollout = "any_order"
	ConsumersFirst Rollout = "consumers_first"
	ProducersFirst Rollout = "producers_first"
	NoSafeOrder    Rollout = "no_safe_order"
)

// Combinations says whether each reader handles each writer's data, where old is
// the latest earlier version.
type Combinations struct {
	OldReadsOld bool `json:"old_reads_old"`
	OldReadsNew bool `json:"old_reads_new"`
	NewReadsOld bool `json:"new_reads_old"`
	NewReadsNew bool `json:"new_reads_new"`
}

func (c *Combinations) set(direction finding.Direction, safe bool) {
	if direction == finding.Backward {
		c.NewReadsOld = safe
	} else {
		c.OldReadsNew = safe
	}
}

// Rollout is "" for a nil receiver.
func (c *Combinations) Rollout() Rollout {
	switch {
	case c == nil:
		return ""
	case c.NewReadsOld && c.OldReadsNew:
		return AnyOrder
	case c.NewReadsOld:
		return ConsumersFirst
	case c.OldReadsNew:
		return ProducersFirst
	}
	return NoSafeOrder
}
