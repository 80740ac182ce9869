package config

import (
	"errors"
	"fmt"
	"path"
	"strings"
	"unicode"

	"github.com/bmatcuk/doublestar/v4"
)

var absolutePath = lazyRegexp(`^(/|~/|[A-Za-z]:/)`)

// parsePath gives a path from the repository root, with slashes and without "./".
func parsePath(text string) (string, error) {
	if strings.Contains(text, "://") {
		return "", errors.New("this is a URL, and nothing is downloaded: give a path from the repository root")
	}
	slashed := strings.ReplaceAll(text, `\`, "/")
	clean := path.Clean(slashed)
	switch {
	case absolutePath().MatchString(slashed):
		return "", fmt.Errorf("%q is an absolute path: write it from the repository root", text)
	case clean == ".." || strings.HasPrefix(clean, "../"):
		return "", fmt.Errorf("%q leaves the repository: paths are from its root", text)
	case strings.ContainsFunc(text, unicode.IsControl):
		return "", fmt.Errorf(`%q holds a control character: inside double quotes, write / and not \`, text)
	}
	return clean, nil
}

func parseFolder(text string) (string, error) {
	if strings.Contains(text, "*") {
		return "", fmt.Errorf("%q is a glob: name each folder", text)
	}
	return parsePath(text)
}

// parseFileGlob takes a final slash to mean everything in that folder.
func parseFileGlob(text string) (string, error) {
	pattern, err := parsePath(text)
	if err != nil {
		return "", err
	}
	if pattern == "." || strings.HasSuffix(text, "/") || strings.HasSuffix(text, `\`) {
		pattern = path.Join(pattern, "**")
	}
	return parseGlob(pattern)
}

func parseGlob(text string) (string, error) {
	switch {
	case strings.HasPrefix(text, "!"):
		return "", fmt.Errorf("%q is a negated glob, which is not supported", text)
	case !doublestar.ValidatePattern(text):
		return "", fmt.Errorf("%q is not a valid glob: check its brackets and braces", text)
	}
	return text, nil
}
