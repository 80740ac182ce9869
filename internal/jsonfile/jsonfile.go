// Package jsonfile reads and encodes the files that schemagate keeps: evidence and snapshots.
package jsonfile

import (
	"bytes"
	"encoding/json"
	"fmt"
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
