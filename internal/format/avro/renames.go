package avro

import (
	"fmt"
	"strings"
)

// likelyRenames pairs the reader's unwritten fields with unread ones of the writer that
// have the same type and are alike in name, doc or position, or are the only ones left.
func likelyRenames(r, w *node) map[*field]*field {
	read := map[*field]bool{}
	var added []*field
	for i := range r.fields {
		if written := counterpart(&r.fields[i], w); written != nil {
			read[written] = true
		} else {
			added = append(added, &r.fields[i])
		}
	}
	clues, unread := map[[3]string]*field{}, len(w.fields)-len(read)
	alone := unread == 1 && len(added) == 1
	for i := range w.fields {
		if f := &w.fields[i]; !read[f] {
			for _, clue := range renameClues(w, f, alone) {
				clues[clue] = f
			}
		}
	}
	renames := map[*field]*field{}
	for rank := 0; rank < clueKinds && unread > 0; rank++ {
		for _, f := range added {
			clue := renameClues(r, f, alone)[rank]
			if twin := clues[clue]; clue[2] != "" && twin != nil && !read[twin] && renames[f] == nil {
				renames[f], read[twin] = twin, true
			}
		}
	}
	return renames
}

const clueKinds = 3

// renameClues lists what a field may share with its former self, most telling first.
func renameClues(record *node, f *field, alone bool) [clueKinds][3]string {
	var base string
	for _, branch := range f.typ.branches() {
		if branch.kind != nullKind {
			base += branch.brief()
		}
	}
	position := fmt.Sprint(record.position(f.name))
	if alone {
		position = "alone"
	}
	return [clueKinds][3]string{
		{"name", "", strings.ToLower(strings.ReplaceAll(f.name, "_", ""))},
		{"doc", base, textOf(f.doc)},
		{"position", base, position},
	}
}
