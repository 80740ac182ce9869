package contract

import (
	"cmp"
	"path"
	"slices"
	"strings"
)

// gatherVersions makes one contract of the versioned files that share a subject.
func gatherVersions(contracts []*Contract) []*Contract {
	var gathered []*Contract
	versions := map[string][]*Contract{}
	for _, contract := range contracts {
		if isSet(contract.Settings.Versioned) {
			versions[contract.Subject] = append(versions[contract.Subject], contract)
		} else {
			gathered = append(gathered, contract)
		}
	}
	for _, files := range versions {
		slices.SortFunc(files, func(a, b *Contract) int { return compareVersionNames(a.File, b.File) })
		newest := files[len(files)-1]
		for _, older := range files[:len(files)-1] {
			newest.OlderFiles = append(newest.OlderFiles, older.File)
		}
		gathered = append(gathered, newest)
	}
	return gathered
}

// compareVersionNames orders paths by the numbers in them, so that 1.10.0 follows 1.9.2.
func compareVersionNames(a, b string) int {
	numbers := func(file string) []string {
		return strings.FieldsFunc(path.Join(path.Dir(file), Stem(file)), func(r rune) bool { return r < '0' || r > '9' })
	}
	byValue := func(x, y string) int {
		x, y = strings.TrimLeft(x, "0"), strings.TrimLeft(y, "0")
		return cmp.Or(len(x)-len(y), cmp.Compare(x, y))
	}
	return cmp.Or(slices.CompareFunc(numbers(a), numbers(b), byValue), cmp.Compare(a, b))
}
