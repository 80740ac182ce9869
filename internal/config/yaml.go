package config

import (
	"errors"
	"io"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/schemagate/schemagate/internal/finding"
	"github.com/schemagate/schemagate/internal/schema"
)

// MaxValues limits the keys and values of one file, with its aliases expanded.
const MaxValues = 1_000_000

const tooDeep = "the file is nested deeper than the limit of %d levels"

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
	if at := pastLimit(text.Content, MaxValues); at >= 0 {
		found.add(text.Place(name, schema.Span{Start: at}), "the file holds more than the limit of %d values", MaxValues)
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

// longestLine bounds the search for the cause of a syntax error, which takes seconds on a line of megabytes.
const longestLine = 4096

var (
	bareStar = lazyRegexp(`(^|[:,\[-])\s*\*[\w-]*[*./?{]`)
	// pastedSpace is a no-break space where YAML needs a plain one. The parser often fails only on a later line.
	pastedSpace = lazyRegexp(`(?m)^ *(?:- )?(?:-|[\w/-]+:)?(\x{A0})`)
	bareBrace   = lazyRegexp(`(^|[:-]\s)\s*\{[\w,]+\}[^\s,\]}]|\[[^"']*\{[\w,]+\}`)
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
	if at := d.findPastedSpace(place.Line); at >= 0 {
		d.faults.add(d.text.Place(d.file, schema.Span{Start: at}), "invalid YAML: this is a no-break space, as web pages have; type a plain one")
		return
	}
	line := place.SourceLine[:min(len(place.SourceLine), longestLine)]
	switch start := fault.ContextMark.Line; {
	case strings.HasPrefix(fault.Message, "exceeded max depth"):
		d.faults.add(place, tooDeep, schema.MaxNesting)
	case strings.HasPrefix(strings.TrimSpace(line), "```"):
		d.faults.add(place, "invalid YAML: this line is a Markdown fence; remove it and its twin")
	case strings.HasPrefix(fault.Message, "unknown anchor"):
		d.faults.add(place, `invalid YAML: no anchor above has this name; a value that starts with * needs quotes, as in "*.avsc"`)
	case bareStar().MatchString(line):
		d.faults.add(place, `invalid YAML: a value that starts with * needs quotes, as in "*.avsc"`)
	case bareBrace().MatchString(line):
		d.faults.add(place, `invalid YAML: a value with { in it needs quotes here, as in "{record}-value"`)
	case strings.HasPrefix(strings.TrimLeft(line, " "), "\t"):
		d.faults.add(place, "invalid YAML: indent with spaces, not tabs")
	case start != 0 && start != place.Line:
		d.faults.add(place, "invalid YAML: %s (%s that starts on line %d)", fault.Message, fault.ContextMsg, start)
	default:
		d.faults.add(place, "invalid YAML: %s", fault.Message)
	}
}

// findPastedSpace returns the offset of a no-break space that may have caused an error on a line, or -1.
func (d *decoder) findPastedSpace(line int) int {
	from := d.text.Offset(line - 1)
	near := d.text.Content[from:min(from+longestLine, len(d.text.Content))]
	if match := pastedSpace().FindStringSubmatchIndex(near); match != nil && from+match[0] <= d.text.Offset(line) {
		return from + match[2]
	}
	return -1
}

// bytesPerValue makes a long text count as many values, since each alias of it is read again.
const bytesPerValue = 64

// measure counts the values below a node without expanding aliases, so that
// reading cannot loop or explode. It reports a fault and returns more than
// MaxValues where the file must be refused.
func (d *decoder) measure(node *yaml.Node, depth int, anchored map[*yaml.Node]int) int {
	const refused = MaxValues + 1
	if depth > schema.MaxNesting {
		d.fail(node, tooDeep, schema.MaxNesting)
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
	size := 1 + len(node.Value)/bytesPerValue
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
