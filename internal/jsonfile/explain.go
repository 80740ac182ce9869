package jsonfile

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"
	"time"
)

// Explain rewords an error from decoding a file, with its line where that is known.
// What names the kind of file in a sentence, such as "a damaged snapshot".
func Explain(name, what string, text []byte, err error) error {
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("%s:%d: not valid JSON: %w", name, lineAt(text, int(syntax.Offset)), err)
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("%s is cut off: it ends too soon", name)
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		member := wrong.Field[strings.LastIndexByte(wrong.Field, '.')+1:]
		return fmt.Errorf("%s:%d: %s: %q must be %s", name, lineAt(text, int(wrong.Offset)), what, member, describe(wrong.Type))
	}
	if wrong, ok := errors.AsType[*time.ParseError](err); ok {
		at := max(bytes.Index(text, []byte(`"`+wrong.Value+`"`)), 0)
		return fmt.Errorf("%s:%d: %s: %.50q is not a time like 2026-01-31T09:30:00+01:00", name, lineAt(text, at), what, wrong.Value)
	}
	return fmt.Errorf("%s is %s: %s", name, what, strings.TrimPrefix(err.Error(), "json: "))
}

func describe(wanted reflect.Type) string {
	return cmp.Or(map[reflect.Kind]string{
		reflect.Int: "a whole number, without quotes or a point", reflect.String: "text", reflect.Bool: "true or false", reflect.Slice: "a list",
	}[wanted.Kind()], "an object")
}

func lineAt(text []byte, offset int) int { return 1 + bytes.Count(text[:offset], []byte("\n")) }
