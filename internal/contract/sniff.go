package contract

import (
	"errors"
	"path"
	"regexp"
	"strings"
	"sync"

	"github.com/schemagate/schemagate/internal/format/jsontree"
	"github.com/schemagate/schemagate/internal/git"
	"github.com/schemagate/schemagate/internal/schema"
)

var draftDeclaration = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\$schema["']?\s*:\s*["']?https?:\\?/\\?/json-schema\.org`)
})

// looksLikeSchema reports whether a file is a schema by its name, or says that it is one.
func (c *Catalog) looksLikeSchema(tree git.Tree, file string) (bool, error) {
	syntax, name := schema.SyntaxOf(file), strings.ToLower(file)
	switch {
	case syntax == "" || path.Ext(name) == ".avpr":
		return false, nil
	case syntax.Type() != schema.JSON || strings.HasSuffix(name, ".schema"+path.Ext(name)):
		return true, nil
	}
	id, err := tree.BlobID(file)
	if errors.Is(err, git.ErrBadLink) {
		return false, nil // what it points at is no part of the repository
	}
	if err != nil {
		return false, err
	}
	return c.declaresDraft.Get(id, func() (bool, error) {
		data, err := tree.ReadFile(file)
		return err == nil && declaresDraft(data, syntax), err
	})
}

// declaresDraft is true for a broken file that names a draft too, so that its fault is reported.
func declaresDraft(data []byte, syntax schema.Syntax) bool {
	text, err := schema.Decode(data[:min(len(data), schema.MaxFileSize)])
	if !draftDeclaration().MatchString(text.Content) {
		return false
	}
	var root *jsontree.Value
	if err == nil && syntax == schema.SchemaYAML {
		root, err = jsontree.ParseYAML(text.Content)
	} else if err == nil {
		root, err = jsontree.Parse(text.Content, jsontree.Dialect{Comments: true, TrailingText: true})
	}
	draft := root.Get("$schema")
	return err != nil || draft != nil && strings.Contains(draft.Text, "//json-schema.org")
}
