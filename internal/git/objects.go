package git

import (
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/schemagate/schemagate/internal/schema"
)

type object struct {
	kind string
	data []byte
}

// ReadBlob returns a file's content by its ID. Of a file that is larger than
// schema.MaxFileSize it returns one byte more than that, and past maxUnpacked those are blank.
func (r *Repository) ReadBlob(id string) ([]byte, error) {
	if r.readsByLibrary() && r.isHash(id) && r.library.size(id) > maxUnpacked {
		return blankBlob().data, nil
	}
	return r.read("blob", id)
}

// maxUnpacked bounds the blobs whose opening is read, since a delta can only be unpacked whole.
const maxUnpacked = 4 * schema.MaxFileSize

func blankBlob() object { return object{kind: "blob", data: make([]byte, schema.MaxFileSize+1)} }

// read returns an object that must exist, fetching it if this is a partial clone.
func (r *Repository) read(kind, id string) ([]byte, error) {
	found, err := r.object(id)
	if errors.Is(err, errMissing) && kind == "blob" {
		// A history names files that lie in submodules too.
		for _, inner := range r.submodules.Values() {
			if found, err := inner.object(id); err == nil && found.kind == kind {
				return found.data, nil
			}
		}
	}
	if errors.Is(err, errMissing) && r.promisor() != "" {
		found, err = r.fetchObject(id)
	}
	switch {
	case errors.Is(err, errMissing) && r.Shallow():
		return nil, r.shallowError("it lacks the %s %s", kind, id)
	case errors.Is(err, errMissing):
		return nil, &Error{Message: fmt.Sprintf("the %s %s is missing from %s", kind, id, r.commonDir), Hint: "git fetch --refetch " + shellWord(r.remote())}
	case err != nil:
		return nil, err
	case found.kind != kind:
		return nil, &Error{Message: fmt.Sprintf("%s is a %s, not a %s", id, found.kind, kind)}
	}
	return found.data, nil
}

// object reads what is on this disk, or returns errMissing.
func (r *Repository) object(id string) (object, error) {
	if err := r.ctx.Err(); err != nil {
		return object{}, err
	}
	if !r.isHash(id) {
		return object{}, &Error{Message: fmt.Sprintf("%q is not an object ID", id)}
	}
	if r.readsByLibrary() {
		found, err := r.library.object(id)
		if err == nil || errors.Is(err, errMissing) && !r.hasProgram() {
			return found, err
		}
		if !r.hasProgram() {
			return object{}, damaged(id, err)
		}
	}
	return r.batch.object(r, id)
}

func (r *Repository) readsByLibrary() bool {
	return r.library != nil && (!r.library.slow || !r.hasProgram())
}

func damaged(id string, cause error) *Error {
	return &Error{Message: fmt.Sprintf("cannot read the object %s: %v", id, cause), Hint: "git fsck"}
}

func (r *Repository) isHash(text string) bool {
	return len(text) == 2*r.config.hashSize() && isHex(text)
}

func isHex(text string) bool { return text != "" && strings.Trim(text, "0123456789abcdef") == "" }

func isZero(hash string) bool { return strings.Trim(hash, "0") == "" }

// hashBlob computes the ID that git gives to content.
func hashBlob(hashSize int, content []byte) string {
	digest := sha1.New()
	if hashSize == sha256.Size {
		digest = sha256.New()
	}
	digest.Write([]byte("blob " + strconv.Itoa(len(content)) + "\x00"))
	digest.Write(content)
	return hex.EncodeToString(digest.Sum(nil))
}
