package finding

import (
	"fmt"
	"strings"
)

// List joins names for a sentence, leaving out the middle of a long list.
func List(names []string) string {
	const most = 5
	last := len(names) - 1
	switch {
	case len(names) > most:
		return fmt.Sprintf("%s, %d more and %s", strings.Join(names[:most-2], ", "), len(names)-most+1, names[last])
	case len(names) > 1:
		return strings.Join(names[:last], ", ") + " and " + names[last]
	}
	return strings.Join(names, "")
}

// ListVersions is List for versions.
func ListVersions(versions []Version) string {
	names := make([]string, len(versions))
	for i, version := range versions {
		names[i] = version.String()
	}
	return List(names)
}
