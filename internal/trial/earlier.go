package trial

import (
	"slices"
	"time"

	"github.com/schemagate/schemagate/internal/history"
	"github.com/schemagate/schemagate/internal/schema"
)

// Earlier is a version with its part in the history.
type Earlier struct {
	history.Version
	Latest bool
	// Decides says that the version counts for the registry's verdict.
	Decides    bool
	superseded time.Time
}

// InSequence gives each version its part. Soft-deleted versions supersede nothing.
func InSequence(versions []history.Version) []Earlier {
	sequence := make([]Earlier, len(versions))
	var successor *history.Version
	for i, version := range slices.Backward(versions) {
		sequence[i] = Earlier{Version: version, Decides: !version.ID.Deleted, Latest: successor == nil && !version.ID.Deleted}
		if successor != nil {
			sequence[i].superseded = successor.Time
		}
		if !version.ID.Deleted {
			successor = &versions[i]
		}
	}
	return sequence
}

// WrittenWithin reports whether producers used the version in the period before now.
// A nil period holds nothing, and any other holds an unknown date.
func (e Earlier) WrittenWithin(period *time.Duration, now time.Time) bool {
	return period != nil && (e.superseded.IsZero() || now.Sub(e.superseded) <= *period)
}

// Latest returns the schema that a candidate replaces, or nil.
func Latest(versions []Earlier) schema.Schema {
	if found := latest(versions); found != nil {
		return found.Schema
	}
	return nil
}

func latest(versions []Earlier) *Earlier {
	for i := range slices.Backward(versions) {
		if versions[i].Latest {
			return &versions[i]
		}
	}
	return nil
}
