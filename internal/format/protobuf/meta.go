package protobuf

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// unpackMeta replaces Confluent's meta options, however they are spelled, with
// what they hold: "doc", "tags" and each of the params under its own key.
func (o options) unpackMeta() options {
	var unpacked options
	for _, set := range o {
		extension, inside, _ := strings.Cut(set.name, ")")
		switch {
		case !strings.HasPrefix(strings.TrimLeft(extension, "(."), "confluent.") || !strings.HasSuffix(extension, "_meta"):
			unpacked = append(unpacked, set)
		case inside == "" && len(set.parts) > 0:
			for _, entry := range set.parts {
				unpacked = append(unpacked, unpackParams(entry)...)
			}
		case inside == "":
			unpacked = append(unpacked, set)
		default:
			set.name = inside[1:]
			unpacked = append(unpacked, unpackParams(set)...)
		}
	}
	return unpacked
}

func unpackParams(entry option) options {
	if entry.name != "params" {
		return options{entry}
	}
	var params options
	for _, item := range entry.items() {
		key, value := item.parts.find("key"), item.parts.find("value")
		if key == nil || value == nil {
			return options{entry}
		}
		param := *value
		param.name = key.text
		params = append(params, param)
	}
	return params
}

// seesMeta reports whether (confluent.field_meta) can only mean the built-in option.
func (s *Schema) seesMeta(visible map[*document]bool) bool {
	if file := s.imported["confluent/meta.proto"]; file == nil || !file.doc.builtIn || !visible[file.doc] {
		return false
	}
	return !slices.ContainsFunc(s.units, func(u *unit) bool {
		shadows := func(d *declaration) bool { return d.name == "confluent" }
		return !u.doc.builtIn && (len(u.doc.extends) > 0 || u.doc.pkg == "google.protobuf" ||
			strings.Contains(u.doc.pkg+".", ".confluent.") || slices.ContainsFunc(u.doc.declarations, shadows))
	})
}

// withoutMeta drops a field's one, well-formed confluent.field_meta option.
func withoutMeta(list options) options {
	isMeta := func(set option) bool { return strings.HasPrefix(set.name, "(confluent.field_meta)") }
	i := slices.IndexFunc(list, isMeta)
	if i < 0 {
		return list
	}
	entries := list[i].parts
	if inside := strings.TrimPrefix(list[i].name, "(confluent.field_meta)"); inside != "" {
		entries = options{list[i]}
		entries[0].name = inside[1:]
	} else if list[i].kind != objectValue {
		return list
	}
	for j, entry := range entries {
		if !ordinaryMeta(entry) || entry.name == "doc" && entries[:j].find("doc") != nil {
			return list
		}
	}
	return slices.Concat(list[:i], list[i+1:])
}

func ordinaryMeta(entry option) bool {
	isText := func(value option) bool { return value.kind == textValue && utf8.ValidString(value.text) }
	switch entry.name {
	case "doc":
		return isText(entry)
	case "tags":
		return len(entry.items()) > 0 && !slices.ContainsFunc(entry.items(), func(tag option) bool { return !isText(tag) })
	case "params":
		return !slices.ContainsFunc(entry.items(), func(param option) bool {
			parts := param.parts
			return len(parts) != 2 || parts[0].name != "key" || parts[1].name != "value" || !isText(parts[0]) || !isText(parts[1])
		})
	}
	return false
}
