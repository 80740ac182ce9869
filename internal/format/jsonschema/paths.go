package jsonschema

// rootPath stands for the message itself. Its properties go by their bare names,
// and those of a definition or a file by Name.property.
const rootPath = "$"

func childPath(parent, name string) string {
	if parent == rootPath {
		return name
	}
	return parent + "." + name
}

// slotPath is the path of the values that a keyword's subschema applies to.
func slotPath(parent, keyword string) string {
	switch keyword {
	case "additionalProperties", "unevaluatedProperties", "patternProperties":
		return childPath(parent, "*")
	case "items", "additionalItems", "unevaluatedItems", "contains":
		return parent + "[]"
	}
	return parent
}
