// Package jsonfile reads and encodes the files that schemagate keeps: evidence and snapshots.
package jsonfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/schemagate/schemagate/internal/bounded"
)

// MaxSize bounds a file, in both directions, so that whatever is written can be read.
const MaxSize = 512 << 20

// Read returns a file as UTF-8 without a byte order mark.
func Read(path string) ([]byte, error) {
	if err := checkOpening(path); err != nil {
		return nil, err
	}
	data, err := bounded.ReadFile(path, MaxSize)
	if err != nil {
		return nil, err
	}
	if utf8.Valid(data) {
		return bytes.TrimPrefix(data, []byte("\uFEFF")), nil // without a copy, as a snapshot may be large
	}
	// A JSON decoder would replace a stray byte without a word, and so alter a name.
	text, _, err := transform.Bytes(transform.Chain(unicode.BOMOverride(transform.Nop), encoding.UTF8Validator), data)
	if err != nil {
		return nil, fmt.Errorf("%s:%d: not UTF-8 text", path, lineAt(text, len(text)))
	}
	return text, nil
}

// checkOpening refuses a large file that does not begin as JSON, before all of it is read.
func checkOpening(path string) error {
	const large, opening = 1 << 20, 64 << 10
	if info, err := os.Stat(path); err != nil || info.Size() < large || info.Size() > MaxSize {
		return nil // reading it says more
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), opening))
	if err != nil {
		return err
	}
	err = json.NewDecoder(bytes.NewReader(text)).Decode(new(json.RawMessage))
	if _, junk := errors.AsType[*json.SyntaxError](err); junk {
		return Explain(path, "", text, err)
	}
	return nil
}

// Encode returns a value as an indented file.
func Encode(value any) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(value); err != nil {
		return nil, err
	}
	if out.Len() > MaxSize {
		return nil, fmt.Errorf("the file would be larger than the limit of %d MiB; take fewer subjects at a time", MaxSize>>20)
	}
	return out.Bytes(), nil
}
