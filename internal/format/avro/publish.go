package avro

import (
	"fmt"

	"github.com/schemagate/schemagate/internal/schema"
)

// Publish prints the schema, without the comments that other registries refuse.
func (s *linked) Publish(inline bool) (schema.Publication, error) {
	if s.trusts {
		return schema.Publication{}, schema.ErrOpaque
	}
	p := printer{known: map[*node]bool{}, listed: map[*schema.File]bool{}, referable: func(*node) bool { return false }}
	if !inline && !s.picked {
		p.referable = s.referable()
	}
	p.use(s.root, "")
	if p.tooDeep {
		return schema.Publication{}, fmt.Errorf("%s: with its types defined inline, the schema nests deeper than the limit of %d; move some types to .avsc files that are contracts themselves, and do not set inline or record", s.file.Path, schema.MaxNesting)
	}
	return schema.Publication{Text: string(p.out), References: p.references}, nil
}

// referable tells the types that a reference can supply: their file does not lead back
// to this one, and its own publication defines them.
func (s *linked) referable() func(*node) bool {
	inCycle := filesLeadingTo(s.file)
	published := map[*schema.File]map[string]bool{}
	return func(n *node) bool {
		if inCycle[n.file] {
			return false
		}
		if doc := documentOf(n.file); doc.main == nil || len(doc.types) == 0 {
			return true
		}
		if published[n.file] == nil {
			published[n.file] = publishedNames(n.file)
		}
		return published[n.file][n.name]
	}
}

// publishedNames lists what a file's main schema reaches, which may be less than it declares.
func publishedNames(file *schema.File) map[string]bool {
	names := map[string]bool{}
	if own, _ := (Engine{}).Link(file, schema.LinkOptions{Lenient: true}); own != nil {
		for _, n := range own.(*linked).named {
			names[n.name] = true
		}
	}
	return names
}

// filesLeadingTo gives root and those of its references from which it can be reached again,
// and likewise for IDL files and their imports.
func filesLeadingTo(root *schema.File) map[*schema.File]bool {
	referrers := map[*schema.File][]*schema.File{}
	for _, file := range root.Closure() {
		for _, reference := range file.References {
			referrers[reference.File] = append(referrers[reference.File], file)
		}
	}
	leading := map[*schema.File]bool{root: true}
	for queue := append(filesWithinIDL(root), root); len(queue) > 0; queue = queue[1:] {
		leading[queue[0]] = true
		for _, file := range referrers[queue[0]] {
			if !leading[file] {
				leading[file] = true
				queue = append(queue, file)
			}
		}
	}
	return leading
}
