//go:build !linux && !darwin

package git

import "io/fs"

// stampOf lacks the change time here, so it matches no index entry and every file is read.
func stampOf(info fs.FileInfo) stamp { return stamp{size: info.Size(), changed: -1} }
