package config

import (
	"errors"
	"io"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"

	"github.com/schemagate/schemagate/internal/finding"
	"github.com/schemagate/schemagate/internal/schema"
)

// MaxValues limits the keys and values of one file, with its aliases expanded.
const MaxValues = 1_000_000

// decoder reads one file's YAML nodes. It takes scalars as they are written, so
// `off` and `12e4` are text wherever text is expected.
type decoder struct {
	file   string
	text   *schema.Text
	faults faults
	// key is the name of the key whose value is being read.
	key string
	// hasTopic says whether any part of the file declares a topic, and
	// topicless holds the strategies that rely on inheriting one.
	hasTopic  bool
	topicless []*yaml.Node
	// historyStarts becomes Config.HistoryStarts.
	historyStarts map[string]finding.Place
	// listed is the last mapping whose members were asked for; its checks ask again.
	listed        *yaml.Node
	listedMembers []member
}

func decodeFile(name string, data []byte, file kind[draft], found faults) draft {
	text, err := schema.Decode(data)
	if syntax := (*schema.SyntaxError)(nil); errors.As(err, &syntax) {
		found.add(text.Place(name, syntax.Span), "%s", syntax.Message)
		return draft{}
	}
	d := &decoder{file: name, text: text, faults: found, key: "the file"}
	root := d.document()
	if root == nil || d.measure(root, 0, map[*yaml.Node]int{}) > MaxValues {
		return draft{}
	}
	read := file.read(d, root)
	read.HistoryStarts = d.historyStarts
	return read
}

// document returns the file's one document, or nil if it is empty or malformed.
func (d *decoder) document() *yaml.Node {
	var root *yaml.Node
	documents := yaml.NewDecoder(strings.NewReader(d.text.Content))
	for {
		var document yaml.Node
		switch err := documents.Decode(&document); {
		case errors.Is(err, io.EOF):
			return root
		case err != nil:
			d.syntaxError(err)
			return nil
		case len(document.Content) == 0 || isNull(document.Content[0]):
		case root != nil:
			d.fail(document.Content[0], "the file holds a second YAML document; remove the --- above this line")
			return root
		default:
			root = document.Content[0]
		}
	}
}

var (
	bareStar  = lazyRegexp(`(^|[:,\[-])\s*\*[\w-]*[*./?{]`)
	bareBrace = lazyRegexp(`(^|[:-]\s)\s*\{[\w,]+\}[^\s,\]}]|\[[^"']*\{[\w,]+\}`)
)

func (d *decoder) syntaxError(err error) {
	var fault *yaml.LoadError
	if !errors.As(err, &fault) {
		d.faults.add(finding.Place{File: d.file}, "invalid YAML: %v", err)
		return
	}
	place := d.position(fault.Mark.Line, fault.Mark.Column)
	if fault.Mark.Line == 0 {
		place = d.text.Place(d.file, schema.Span{Start: fault.Mark.Index})
	}
	switch start := fault.ContextMark.Line; {
	case strings.HasPrefix(fault.Message, "unknown anchor"):
		d.faults.add(place, `invalid YAML: no anchor above has this name; a value that starts with * needs quotes, as in "*.avsc"`)
	case bareStar().MatchString(place.SourceLine):
		d.faults.add(place, `invalid YAML: a value that starts with * needs quotes, as in "*.avsc"`)
	case bareBrace().MatchString(place.SourceLine):
		d.faults.add(place, `invalid YAML: a value with { in it needs quotes here, as in "{record}-value"`)
	case strings.HasPrefix(strings.TrimLeft(place.SourceLine, " "), "\t"):
		d.faults.add(place, "invalid YAML: indent with spaces, not tabs")
	case start != 0 && start != place.Line:
		d.faults.add(place, "invalid YAML: %s (%s that starts on line %d)", fault.Message, fault.ContextMsg, start)
	default:
		d.faults.add(place, "invalid YAML: %s", fault.Message)
	}
}

// measure counts the values below a node without expanding aliases, so that
// reading cannot loop or explode. It reports a fault and returns more than
// MaxValues where the file must be refused.
func (d *decoder) measure(node *yaml.Node, depth int, anchored map[*yaml.Node]int) int {
	const refused = MaxValues + 1
	if depth > schema.MaxNesting {
		d.fail(node, "the file is nested deeper than the limit of %d levels", schema.MaxNesting)
		return refused
	}
	if node.Kind == yaml.AliasNode {
		size, complete := anchored[node.Alias]
		if !complete {
			d.fail(node, "the alias *%s is inside the value that it names", node.Value)
			return refused
		}
		return size
	}
	size := 1
	for _, child := range node.Content {
		below := d.measure(child, depth+1, anchored)
		if below > MaxValues {
			return refused
		}
		if size += below; size > MaxValues {
			d.fail(child, "with its aliases expanded, the file holds more than the limit of %d values", MaxValues)
			return refused
		}
	}
	if node.Anchor != "" {
		anchored[node] = size
	}
	return size
}

// member is one key of a mapping, with its value.
type member struct{ key, value *yaml.Node }

// members lists a mapping's own keys and then those that it merges with <<.
// A key with nothing after it counts as an empty mapping.
func (d *decoder) members(node *yaml.Node) []member {
	node = resolve(node)
	if node.Kind != yaml.MappingNode {
		if !isNull(node) {
			d.mismatch(node, "keys with values")
		}
		return nil
	}
	if node == d.listed {
		return d.listedMembers
	}
	var merged []member
	all, lines := make([]member, 0, len(node.Content)/2), map[string]int{}
	for i := 0; i < len(node.Content); i += 2 {
		key, value := resolve(node.Content[i]), resolve(node.Content[i+1])
		switch line, repeated := lines[key.Value]; {
		case key.Kind != yaml.ScalarNode:
			d.fail(key, "a key must be a plain name")
		case key.ShortTag() == "!!merge":
			merged = append(merged, d.mergedMembers(value)...)
		case repeated:
			d.fail(key, "the key %q is already set on line %d", key.Value, line)
		default:
			lines[key.Value] = key.Line
			all = append(all, member{key, value})
		}
	}
	for _, m := range merged {
		if _, set := lines[m.key.Value]; !set {
			lines[m.key.Value] = m.key.Line
			all = append(all, m)
		}
	}
	d.listed, d.listedMembers = node, all
	return all
}

func (d *decoder) mergedMembers(value *yaml.Node) []member {
	defer d.under("<<")()
	var merged []member
	for _, source := range items(value) {
		merged = append(merged, d.members(source)...)
	}
	return merged
}

// under names the key that messages speak of, until the returned function is called.
func (d *decoder) under(key string) (restore func()) {
	outer := d.key
	d.key = key
	return func() { d.key = outer }
}

// items lists a sequence, or else the one value that stands for it.
func items(node *yaml.Node) []*yaml.Node {
	switch {
	case isNull(node):
		return nil
	case node.Kind != yaml.SequenceNode:
		return []*yaml.Node{node}
	}
	list := make([]*yaml.Node, len(node.Content))
	for i, item := range node.Content {
		list[i] = resolve(item)
	}
	return list
}

func resolve(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func isNull(node *yaml.Node) bool {
	return node.Kind == yaml.ScalarNode && node.ShortTag() == "!!null"
}

// scalar returns a value's text, or reports that it has none.
func (d *decoder) scalar(node *yaml.Node) (string, bool) {
	text := strings.TrimSpace(node.Value)
	switch {
	case node.Kind == yaml.MappingNode && node.Style&yaml.FlowStyle != 0 && len(node.Content) == 2 && isNull(node.Content[1]):
		d.fail(node, `a value that starts with { needs quotes: write "{%s}"`, node.Content[0].Value)
	case node.Kind != yaml.ScalarNode:
		d.mismatch(node, "a single value")
	case !strings.HasPrefix(node.ShortTag(), "!!"):
		d.fail(node, "a value that starts with ! needs quotes; YAML tags are not supported")
	case text == "" || isNull(node):
		d.fail(node, "%s needs a value", d.key)
	default:
		return text, true
	}
	return "", false
}

func (d *decoder) mismatch(node *yaml.Node, want string) {
	got := map[yaml.Kind]string{
		yaml.ScalarNode: "a single value", yaml.SequenceNode: "a list", yaml.MappingNode: "keys with values",
	}[node.Kind]
	d.fail(node, "%s takes %s, not %s", d.key, want, got)
}

func (d *decoder) fail(node *yaml.Node, format string, args ...any) {
	d.faults.add(d.place(node), format, args...)
}

func (d *decoder) place(node *yaml.Node) finding.Place {
	place := d.position(node.Line, node.Column)
	if node.Kind == yaml.ScalarNode && node.Style == 0 {
		place.EndColumn = node.Column + max(utf8.RuneCountInString(node.Value), 1)
	}
	return place
}

func (d *decoder) position(line, column int) finding.Place {
	place := d.text.Place(d.file, schema.Span{Start: d.text.Offset(line)})
	place.Column, place.EndColumn = column, column+1
	return place
}
