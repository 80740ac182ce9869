package git

import (
	"encoding/hex"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/storage/filesystem"
	"github.com/go-git/go-git/v5/storage/filesystem/dotgit"

	"github.com/schemagate/schemagate/internal/schema"
)

// largeIndex is the size from which git is much faster than go-git, which decodes
// the whole of a pack index or the staging index before it answers.
const largeIndex = 256 << 10

// library reads through go-git, whose storage loses objects under concurrent use.
type library struct {
	mu      sync.Mutex
	storage *filesystem.Storage
	// slow says that objects are better read by the git program.
	slow bool
}

func openLibrary(at layout) *library {
	files := dotgit.NewRepositoryFilesystem(osfs.New(at.gitDir), osfs.New(at.commonDir))
	storage := filesystem.NewStorageWithOptions(files, cache.NewObjectLRU(16*cache.MiByte), filesystem.Options{
		KeepDescriptors:      true,
		LargeObjectThreshold: schema.MaxFileSize,
		AlternatesFS:         osfs.New(filepath.VolumeName(at.commonDir) + string(filepath.Separator)),
	})
	var size int64
	packs, _ := os.ReadDir(filepath.Join(at.commonDir, "objects", "pack"))
	for _, pack := range packs {
		if info, err := pack.Info(); err == nil && strings.HasSuffix(pack.Name(), ".idx") {
			size += info.Size()
		}
	}
	// go-git decodes the indexes of a borrowed object store again for every object.
	_, err := os.Stat(filepath.Join(at.commonDir, "objects", "info", "alternates"))
	return &library{storage: storage, slow: size > largeIndex || err == nil}
}

func (l *library) object(id string) (object, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	stored, err := l.storage.EncodedObject(plumbing.AnyObject, plumbing.NewHash(id))
	if errors.Is(err, plumbing.ErrObjectNotFound) {
		return object{}, errMissing
	}
	if err != nil {
		return object{}, err
	}
	reader, err := stored.Reader()
	if err != nil {
		return object{}, err
	}
	defer func() { _ = reader.Close() }()
	return readObject(stored.Type().String(), stored.Size(), reader)
}

// size is 0 for an object that cannot be read, which reading it then reports.
func (l *library) size(id string) int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	size, _ := l.storage.EncodedObjectSize(plumbing.NewHash(id))
	return size
}

// reference returns what a full reference name holds: a hash or another name. Both are empty if it does not exist.
func (l *library) reference(name string) (hash, target string, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	ref, err := l.storage.Reference(plumbing.ReferenceName(name))
	switch {
	case errors.Is(err, plumbing.ErrReferenceNotFound):
		return "", "", nil
	case err != nil:
		return "", "", err
	case ref.Type() == plumbing.SymbolicReference:
		return "", ref.Target().String(), nil
	}
	return ref.Hash().String(), "", nil
}

// references maps the names of all references that are not symbolic to their hashes.
func (l *library) references() (map[string]string, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	all, err := l.storage.IterReferences()
	if err != nil {
		return nil, err
	}
	hashes := map[string]string{}
	return hashes, all.ForEach(func(ref *plumbing.Reference) error {
		if ref.Type() == plumbing.HashReference {
			hashes[ref.Name().String()] = ref.Hash().String()
		}
		return nil
	})
}

func (l *library) close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.storage.Close()
}

// readObject reads an object's content, of a blob no more than it takes to refuse it.
func readObject(kind string, size int64, content io.Reader) (object, error) {
	if kind == "blob" {
		size = min(size, schema.MaxFileSize+1)
	}
	data := make([]byte, size)
	_, err := io.ReadFull(content, data)
	return object{kind: kind, data: data}, err
}

// expand returns the only object ID that starts with a prefix, or "".
func (l *library) expand(prefix string) string {
	const shortest = 4 // as in git
	if len(prefix) < shortest || !isHex(prefix) {
		return ""
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	whole, _ := hex.DecodeString(prefix[:len(prefix)&^1])
	hashes, _ := l.storage.HashesWithPrefix(whole)
	hashes = slices.DeleteFunc(hashes, func(hash plumbing.Hash) bool { return !strings.HasPrefix(hash.String(), prefix) })
	if hashes = slices.Compact(hashes); len(hashes) != 1 {
		return ""
	}
	return hashes[0].String()
}
