package protobuf

import (
	"slices"
	"strings"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protowire"
)

// surelyCompiles holds for the ordinary files that protoc takes, so that they need no
// compiling. It may say no of a file that does compile, and never the reverse.
func (s *Schema) surelyCompiles(u *unit) bool {
	doc := u.doc
	if doc.unusual || !ordinaryOptions(doc.options, true) || strings.Count(doc.pkg, ".") > 20 || len(doc.pkg) > 200 {
		return false
	}
	visible := map[*document]bool{doc: true}
	for _, line := range doc.imports {
		imported := s.imported[line.path]
		if imported == nil || visible[imported.doc] || imported.name != line.path {
			return false
		}
		visible[imported.doc] = true
	}
	for _, use := range doc.uses {
		if target := s.targets[use]; target == nil || !visible[target.doc] || !s.resolvesAlike(use, target) {
			return false
		}
	}
	meta := s.seesMeta(visible)
	return !slices.ContainsFunc(doc.declarations, func(d *declaration) bool { return !ordinary(d, meta) })
}

// resolvesAlike reports whether protoc, which commits to the first part of a name, finds the same type and may use it.
func (s *Schema) resolvesAlike(use *typeUse, target *declaration) bool {
	if target.isMapEntry() || target.isEnum() && (target.closed() && use.doc.syntax == proto3 || use.inMap() && !startsAtZero(target)) {
		return false
	}
	first, rest, dotted := strings.Cut(use.name, ".")
	if !dotted || first == "" {
		return true
	}
	if outer := lookUp(s.symbols, use, first); outer != nil {
		return target.fullName == outer.fullName+"."+rest
	}
	return target.fullName == use.name && !slices.ContainsFunc(s.units, func(u *unit) bool { return strings.Contains(u.doc.pkg+".", "."+first+".") })
}

func startsAtZero(enum *declaration) bool {
	return len(enum.members.written) > 0 && enum.members.written[0].number == 0
}

func ordinary(d *declaration, meta bool) bool {
	if d.kind == entryKind {
		return true
	}
	if d.kind == messageKind && !distinct(namesIn(d), exactHash) {
		return false
	}
	members := d.members.written
	switch {
	case !ordinaryOptions(d.options, false) || !ordinaryReservations(d) || strings.Count(d.path, ".") > 20:
		return false
	case len(members) != len(d.members.numbered):
		return false
	case d.isEnum() && !startsAtZero(d):
		return false
	case slices.ContainsFunc(d.oneofs, func(choice *oneof) bool { return len(choice.members) == 0 || choice.options != nil }):
		return false
	}
	names := make([]string, len(members))
	for i, m := range members {
		name, stated := m.name, m.options
		if d.isEnum() {
			name = bareName(d, m)
		} else if meta {
			stated = withoutMeta(stated)
		}
		if strings.Trim(name, "_") == "" || d.reservedNames[m.name] || !ordinaryOptions(stated, false) || !d.isEnum() && !ordinaryNumber(m.number) {
			return false
		}
		names[i] = name
	}
	// Names that differ only in case or underscores clash in JSON.
	return distinct(names, foldedHash)
}

func ordinaryNumber(number int32) bool {
	n := protowire.Number(number)
	return n.IsValid() && (n < protowire.FirstReservedNumber || n > protowire.LastReservedNumber)
}

func ordinaryReservations(d *declaration) bool {
	var ranges []numberRange
	names := 0
	for _, statement := range d.reserved {
		ranges, names = append(ranges, statement.ranges...), names+len(statement.names)
	}
	slices.SortFunc(ranges, compareRanges)
	for i, r := range ranges {
		if r.first > r.last || !ordinaryNumber(r.first) || !ordinaryNumber(r.last) || i > 0 && r.first <= ranges[i-1].last {
			return false
		}
	}
	for name := range d.reservedNames {
		if !isName(name) {
			return false
		}
	}
	return names == len(d.reservedNames)
}

// ordinaryOptions holds for deprecated and the file options of code generators, each set once and well typed.
func ordinaryOptions(list options, ofFile bool) bool {
	for i, set := range list {
		fits := set.kind == wordValue && (set.text == "true" || set.text == "false")
		switch set.name {
		case "deprecated":
		case "java_multiple_files", "cc_enable_arenas":
			fits = fits && ofFile
		case "java_package", "java_outer_classname", "go_package", "csharp_namespace", "objc_class_prefix", "php_namespace", "ruby_package", "swift_prefix":
			fits = ofFile && set.kind == textValue && utf8.ValidString(set.text)
		default:
			return false
		}
		if !fits || list[:i].find(set.name) != nil {
			return false
		}
	}
	return true
}

// filesFitTogether reports whether no top-level name is declared twice, and no import leads back to the root.
func (s *Schema) filesFitTogether() bool {
	var top []string
	packages := map[string]bool{}
	for _, other := range s.units {
		for _, line := range other.doc.imports {
			if s.imported[line.path] == s.root() {
				return false
			}
		}
		for _, name := range other.doc.names(nil) {
			top = append(top, qualify(other.doc.pkg, name))
		}
		for pkg := other.doc.pkg; pkg != "" && !packages[pkg]; pkg = enclosing(pkg) {
			packages[pkg], top = true, append(top, pkg)
		}
	}
	return distinct(top, exactHash)
}

func namesIn(message *declaration) []string {
	names := make([]string, 0, len(message.members.written)+16)
	for _, m := range message.members.written {
		if names = append(names, m.name); m.isMap() {
			names = append(names, entryName(m.name))
		}
	}
	for _, choice := range message.oneofs {
		names = append(names, choice.name)
	}
	return message.names(names)
}

// names appends what a body declares. An enum's values stand beside the enum.
func (b *body) names(names []string) []string {
	for _, message := range b.messages {
		names = append(names, message.name)
	}
	for _, enum := range b.enums {
		names = append(names, enum.name)
		for _, value := range enum.members.written {
			names = append(names, value.name)
		}
	}
	for _, block := range b.blocks {
		for _, field := range block.fields {
			names = append(names, field.name)
		}
	}
	return names
}

// distinct reports whether the names have different hashes. A chance collision only costs a compile.
func distinct(names []string, hash func(string) uint64) bool {
	hashes := make([]uint64, 0, 64)
	for _, name := range names {
		hashes = append(hashes, hash(name))
	}
	slices.Sort(hashes)
	return len(slices.Compact(hashes)) == len(names)
}

const fnvPrime = 1099511628211

func exactHash(name string) (hash uint64) {
	for _, c := range []byte(name) {
		hash = (hash ^ uint64(c)) * fnvPrime
	}
	return hash
}

// foldedHash is that of the folded name.
func foldedHash(name string) (hash uint64) {
	for _, c := range []byte(name) {
		if c != '_' {
			hash = (hash ^ uint64(c|0x20)) * fnvPrime
		}
	}
	return hash
}
