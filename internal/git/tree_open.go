package git

import (
	"bytes"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"
)

// Open makes a tree an fs.FS. ReadFile and Files are cheaper.
func (t *tree) Open(name string) (fs.File, error) {
	at, err := t.resolve(name)
	if err != nil {
		return nil, pathError(name, err)
	}
	if at.kind == folder || at.kind == submodule {
		return &openFile{Reader: bytes.NewReader(nil), child: child{t, name, true}}, nil
	}
	data, err := t.ReadFile(name)
	if err != nil {
		return nil, err
	}
	return &openFile{Reader: bytes.NewReader(data), child: child{t, name, false}}, nil
}

// child is an fs.DirEntry.
type child struct {
	tree  *tree
	path  string
	isDir bool
}

func (c child) Name() string               { return path.Base(c.path) }
func (c child) IsDir() bool                { return c.isDir }
func (c child) Info() (fs.FileInfo, error) { return fs.Stat(c.tree, c.path) }

func (c child) Type() fs.FileMode {
	if c.isDir {
		return fs.ModeDir
	}
	return 0
}

// openFile is an fs.ReadDirFile and its own fs.FileInfo.
type openFile struct {
	*bytes.Reader
	child
	listed bool
	unread []fs.DirEntry
}

func (f *openFile) Stat() (fs.FileInfo, error) { return f, nil }
func (f *openFile) Close() error               { return nil }
func (f *openFile) Mode() fs.FileMode          { return f.Type() | 0o555 }
func (f *openFile) ModTime() time.Time         { return time.Time{} }
func (f *openFile) Sys() any                   { return nil }

func (f *openFile) ReadDir(count int) ([]fs.DirEntry, error) {
	if !f.isDir {
		return nil, pathError(f.path, fs.ErrInvalid)
	}
	if !f.listed {
		names, err := f.tree.Files(f.path)
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			first, _, isDir := strings.Cut(below(f.path, name), "/")
			f.unread = append(f.unread, child{f.tree, join(f.path, first), isDir})
		}
		f.listed, f.unread = true, slices.Compact(f.unread)
	}
	if count > 0 && len(f.unread) == 0 {
		return nil, io.EOF
	}
	if count <= 0 || count > len(f.unread) {
		count = len(f.unread)
	}
	entries := f.unread[:count:count]
	f.unread = f.unread[count:]
	return entries, nil
}
