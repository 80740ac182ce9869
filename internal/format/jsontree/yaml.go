package jsontree

import (
	"encoding/json"
	"errors"
	"io"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"

	"github.com/schemagate/schemagate/internal/schema"
)

// maxAliasedValues bounds what aliases may add to a document, which could otherwise grow exponentially.
// A long text counts as one value for each bytesPerValue.
const maxAliasedValues, bytesPerValue = 100_000, 200

// maxYAMLSize is lower than other files' limit, since the parser takes about a hundred bytes of memory for each one read.
const maxYAMLSize = 2 << 20

// ParseYAML reads one YAML document as the JSON value that it stands for. The
// error is a *schema.SyntaxError.
func ParseYAML(content string) (*Value, error) {
	if len(content) > maxYAMLSize {
		return nil, schema.SyntaxErrorf(schema.Span{}, "the file is larger than the limit of %d MiB for YAML; write it as JSON", maxYAMLSize>>20)
	}
	converter := yamlConverter{text: &schema.Text{Content: content}, anchored: map[*yaml.Node]*Value{}}
	decoder := yaml.NewDecoder(strings.NewReader(content))
	var document, another yaml.Node
	if err := decoder.Decode(&document); err != nil {
		return nil, converter.syntaxError(err)
	}
	switch err := decoder.Decode(&another); {
	case err == nil && another.Content[0].ShortTag() != "!!null":
		return nil, schema.SyntaxErrorf(converter.span(another.Content[0]), "the file holds a second YAML document")
	case err != nil && !errors.Is(err, io.EOF):
		return nil, converter.syntaxError(err)
	}
	return converter.value(document.Content[0], 0)
}

type yamlConverter struct {
	text     *schema.Text
	anchored map[*yaml.Node]*Value
	aliased  int
	// last speeds up columns on a long line, since nodes come in the order written.
	last struct{ line, column, offset int }
}

func (c *yamlConverter) value(node *yaml.Node, depth int) (*Value, error) {
	value, err := c.convert(node, depth)
	if node.Anchor != "" {
		c.anchored[node] = value
	}
	return value, err
}

// expand copies what an alias stands for.
func (c *yamlConverter) expand(alias *yaml.Node, span schema.Span, depth int) (*Value, error) {
	value := c.anchored[alias.Alias]
	if value == nil {
		return nil, schema.SyntaxErrorf(span, "the alias *%.40s has no value, or is inside its own anchor", alias.Value)
	}
	switch deepest := c.weigh(value, depth); {
	case deepest > schema.MaxNesting:
		return nil, tooDeep(span)
	case c.aliased > maxAliasedValues:
		return nil, schema.SyntaxErrorf(span, "aliases expand to more than the limit of %d values", maxAliasedValues)
	}
	return value.Clone(), nil
}

// weigh counts a value as aliased, and returns the depth that it reaches.
func (c *yamlConverter) weigh(value *Value, depth int) (deepest int) {
	c.aliased += 1 + len(value.Text)/bytesPerValue
	deepest = depth
	for _, item := range value.Items {
		deepest = max(deepest, c.weigh(item, depth+1))
	}
	for _, member := range value.Members {
		c.aliased += len(member.Key) / bytesPerValue
		deepest = max(deepest, c.weigh(member.Value, depth+1))
	}
	return deepest
}

func (c *yamlConverter) convert(node *yaml.Node, depth int) (*Value, error) {
	span := c.span(node)
	switch {
	case depth > schema.MaxNesting:
		return nil, tooDeep(span)
	case node.Kind == yaml.AliasNode:
		return c.expand(node, span, depth)
	case node.Kind == yaml.MappingNode:
		members, err := c.members(node, depth)
		return &Value{Kind: Object, Members: members, Span: span}, err
	case node.Kind == yaml.ScalarNode:
		return scalar(node, span)
	}
	array := &Value{Kind: Array, Span: span}
	for _, child := range node.Content {
		item, err := c.value(child, depth+1)
		if err != nil {
			return nil, err
		}
		array.Items = append(array.Items, item)
	}
	return array, nil
}

func (c *yamlConverter) members(node *yaml.Node, depth int) ([]Member, error) {
	var members memberList
	for i := 0; i < len(node.Content); i += 2 {
		key, keySpan := node.Content[i], c.span(node.Content[i])
		if key.Kind != yaml.ScalarNode {
			return nil, schema.SyntaxErrorf(keySpan, "a key must be plain text")
		}
		if key.Anchor != "" {
			c.anchored[key], _ = scalar(key, keySpan) // a number that JSON cannot hold is still a key
		}
		value, err := c.value(node.Content[i+1], depth+1)
		if err != nil {
			return nil, err
		}
		if key.ShortTag() != "!!merge" {
			members.set(Member{Key: key.Value, KeySpan: keySpan, Value: value})
			continue
		}
		for _, merged := range append([]*Value{value}, value.Items...) {
			for _, member := range merged.Members {
				if members.find(member.Key) < 0 {
					members.set(member)
				}
			}
		}
	}
	return members.list, nil
}

func scalar(node *yaml.Node, span schema.Span) (*Value, error) {
	switch node.ShortTag() {
	case "!!null":
		return &Value{Kind: Null, Text: "null", Span: span}, nil
	case "!!bool":
		if text := strings.ToLower(node.Value); text == "true" || text == "false" {
			return &Value{Kind: Bool, Text: text, Span: span}, nil
		}
	case "!!int", "!!float":
		// JSON's own spelling is kept, since the registry tells 1 from 1.0.
		number := json.Number(node.Value)
		spelled, err := json.Marshal(number)
		if err != nil {
			var decoded any
			if err = node.Decode(&decoded); err == nil {
				spelled, err = json.Marshal(decoded)
			}
		}
		if err != nil {
			return nil, schema.SyntaxErrorf(span, "%.40s is not a number that JSON can hold", node.Value)
		}
		return &Value{Kind: Number, Text: string(spelled), Span: span}, nil
	}
	return &Value{Kind: String, Text: node.Value, Span: span}, nil
}

func (c *yamlConverter) span(node *yaml.Node) schema.Span {
	start := c.offset(node.Line, node.Column)
	width := max(len(node.Value), 1)
	if node.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0 {
		width += len(`""`)
	}
	return schema.Span{Start: start, End: min(start+width, len(c.text.Content))}
}

func (c *yamlConverter) offset(line, column int) int {
	if line != c.last.line || column < c.last.column {
		c.last.line, c.last.column, c.last.offset = line, 1, c.text.Offset(line)
	}
	for ; c.last.column < column; c.last.column++ {
		_, size := utf8.DecodeRuneInString(c.text.Content[c.last.offset:])
		c.last.offset += size
	}
	return c.last.offset
}

func (c *yamlConverter) syntaxError(err error) error {
	if errors.Is(err, io.EOF) {
		return schema.SyntaxErrorf(schema.Span{}, "the file is empty")
	}
	var located *yaml.LoadError
	if !errors.As(err, &located) {
		return schema.SyntaxErrorf(schema.Span{}, "%v", err)
	}
	start := c.offset(located.Mark.Line, located.Mark.Column)
	// The parser notices a no-break space only on the line after it.
	from := c.text.Offset(located.Mark.Line - 1)
	if i := strings.Index(c.text.Content[from:max(start, from)], ":\u00a0"); i >= 0 {
		return schema.SyntaxErrorf(schema.Span{Start: from + i + 1, End: from + i + 3}, "a no-break space follows the colon; write a plain space")
	}
	switch rest := c.text.Content[start:]; {
	case strings.HasPrefix(rest, "\t"):
		return schema.SyntaxErrorf(schema.Span{Start: start, End: start + 1}, "YAML is indented with spaces, not tabs")
	case strings.HasPrefix(rest, "`"), strings.HasPrefix(rest, "@"):
		return schema.SyntaxErrorf(schema.Span{Start: start, End: start + 1}, "text that starts with %c needs quotes in YAML", rest[0])
	}
	return schema.SyntaxErrorf(schema.Span{Start: start, End: start + 1}, "%s", located.Message)
}
