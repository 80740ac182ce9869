package source

import (
	"strconv"
	"strings"
)

// Draft is an edition of JSON Schema. Later ones are greater; zero is none.
type Draft int

// The drafts that the registry knows.
const (
	Draft4    Draft = 4
	Draft6    Draft = 6
	Draft7    Draft = 7
	Draft2019 Draft = 2019
	Draft2020 Draft = 2020
)

// DraftOf reads the value of $schema, and returns zero for an unknown one.
func DraftOf(uri string) Draft {
	uri, found := strings.CutPrefix(uri, "http://")
	if !found {
		uri = strings.TrimPrefix(uri, "https://")
	}
	switch strings.TrimSuffix(uri, "#") {
	case "json-schema.org/draft-04/schema", "json-schema.org/schema":
		return Draft4
	case "json-schema.org/draft-06/schema":
		return Draft6
	case "json-schema.org/draft-07/schema":
		return Draft7
	case "json-schema.org/draft/2019-09/schema":
		return Draft2019
	case "json-schema.org/draft/2020-12/schema":
		return Draft2020
	}
	return 0
}

// Modern reports whether the draft is 2019-09 or later.
func (d Draft) Modern() bool { return d >= Draft2019 }

// IDKeyword is the keyword that gives a schema its address.
func (d Draft) IDKeyword() string {
	if d == Draft4 {
		return "id"
	}
	return "$id"
}

// DefinitionsKeyword is the keyword that holds named schemas.
func (d Draft) DefinitionsKeyword() string {
	if d.Modern() {
		return "$defs"
	}
	return "definitions"
}

func (d Draft) String() string {
	switch d {
	case Draft2019:
		return "draft 2019-09"
	case Draft2020:
		return "draft 2020-12"
	}
	return "draft " + strconv.Itoa(int(d))
}
