package contract

import (
	"path"
	"slices"
	"strings"

	"github.com/schemagate/schemagate/internal/config"
)

// namesSample leaves a folder's README, and the schemas that lie beside their samples, out of a glob.
func namesSample(glob, file string) bool {
	name := strings.ToLower(file)
	isJSON := slices.Contains([]string{".json", ".jsonl", ".ndjson"}, path.Ext(name)) && !strings.HasSuffix(name, ".schema.json")
	return glob == file || isJSON && Matches(glob, file)
}

// SampleFile is a file of golden messages, with the last entry that names it.
type SampleFile struct {
	Path string
	config.Samples
}

// Samples lists a contract's sample files by name. Unmatched holds the globs that name no file,
// but for those with a variable, which serve many contracts of which only some may have samples.
func (s *Set) Samples(c *Contract) (files []SampleFile, unmatched []SampleFile, err error) {
	if len(c.Settings.Samples) == 0 {
		return nil, nil, nil
	}
	variables := strings.NewReplacer("{stem}", Stem(c.File), "{dir}", path.Base(path.Dir(c.File)), "{subject}", c.Name)
	for _, entry := range slices.Backward(c.Settings.Samples) {
		for _, template := range entry.Files {
			glob := variables.Replace(template)
			near, err := s.filesNear(glob)
			if err != nil {
				return nil, nil, err
			}
			before := len(files)
			for _, file := range near {
				if namesSample(glob, file) {
					files = append(files, SampleFile{file, entry})
				}
			}
			if len(files) == before && glob == template {
				unmatched = append(unmatched, SampleFile{glob, entry})
			}
		}
	}
	slices.SortStableFunc(files, func(a, b SampleFile) int { return strings.Compare(a.Path, b.Path) })
	return slices.CompactFunc(files, func(a, b SampleFile) bool { return a.Path == b.Path }), unmatched, nil
}
