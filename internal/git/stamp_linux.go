package git

import (
	"io/fs"
	"syscall"
)

func stampOf(info fs.FileInfo) stamp {
	status := info.Sys().(*syscall.Stat_t)
	return stamp{size: info.Size(), modified: info.ModTime().UnixNano(), changed: status.Ctim.Nano(), inode: uint32(status.Ino)}
}
