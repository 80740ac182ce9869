package config

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/schemagate/schemagate/internal/suggest"
)

// textual is a scalar that is kept as text, even where YAML sees a number or a boolean.
func textual(parse func(string) (string, error)) kind[string] {
	return scalar(shape{Type: []string{"string", "number", "boolean"}}, parse).named("text")
}

func text() kind[string] {
	return textual(func(text string) (string, error) { return text, nil })
}

func boolean() kind[*bool] {
	return declared(scalar(shape{Type: []string{"boolean"}}, func(text string) (bool, error) {
		switch strings.ToLower(text) {
		case "true", "yes", "on":
			return true, nil
		case "false", "no", "off":
			return false, nil
		}
		return false, fmt.Errorf("%q is not true or false", text)
	}))
}

func versionNumber() kind[int] {
	return scalar(shape{Type: []string{"integer"}, Minimum: 1}, func(text string) (int, error) {
		number, err := strconv.ParseInt(text, 10, 32)
		if err != nil || number < 1 {
			return 0, fmt.Errorf("%q is not a version number: pin one, counting from 1", text)
		}
		return int(number), nil
	})
}

func duration() kind[*time.Duration] {
	form := shape{Type: []string{"string"}, Pattern: durationPattern + "|^" + anyCase("forever") + "$"}
	return declared(scalar(form, parseDuration)).named("duration")
}

const (
	datePattern        = `^[0-9]{4}-[0-9]{1,2}-[0-9]{1,2}$`
	fingerprintPattern = `^[0-9a-fA-F]{12}$`
)

var (
	dateSyntax        = lazyRegexp(datePattern)
	fingerprintSyntax = lazyRegexp(fingerprintPattern)
	contextSyntax     = lazyRegexp(`^[\w.-]+$`)
	templateVariable  = lazyRegexp(`\{[^{}]*\}|[{}]`)
	placeholder       = lazyRegexp(`^(<.*>|\.\.\.|…|\?+|(?i:todo|tbd|fixme|xxx+|change.?me)|(TODO|TBD|FIXME)\b.*)$`)
)

func parseDate(text string) (time.Time, error) {
	date, err := time.Parse(time.DateOnly, text)
	if err != nil {
		return date, fmt.Errorf("%q is not a date: write year, month and day, like 2027-03-01", text)
	}
	return date, nil
}

func parseFingerprint(text string) (string, error) {
	if !fingerprintSyntax().MatchString(text) {
		return "", fmt.Errorf("%q is not 12 hexadecimal digits: copy it from the finding", text)
	}
	return strings.ToLower(text), nil
}

func parseFilledIn(text string) (string, error) {
	if placeholder().MatchString(text) {
		return "", fmt.Errorf("%q is a placeholder: fill it in", text)
	}
	return text, nil
}

func parseRevision(text string) (string, error) {
	if strings.HasPrefix(text, "-") || strings.ContainsFunc(text, unicode.IsSpace) {
		return "", fmt.Errorf("%q is not a git commit, tag or branch", text)
	}
	return text, nil
}

// parseContext takes staging, .staging or :.staging:, and gives .staging.
func parseContext(text string) (string, error) {
	name := strings.Trim(text, ":")
	if !contextSyntax().MatchString(name) {
		// Not echoed, since it may be a URL with a password.
		return "", errors.New("a context is a name like .staging, of letters, digits, dots, hyphens and underscores")
	}
	return "." + strings.TrimPrefix(name, "."), nil
}

func parseName(text string) (string, error) {
	if strings.ContainsFunc(text, unicode.IsControl) {
		return "", fmt.Errorf("%q holds a control character", text)
	}
	return text, nil
}

func parseTemplate(text string) (string, error) {
	variables := []string{"{stem}", "{dir}", "{path}", "{record}"}
	for _, used := range templateVariable().FindAllString(text, -1) {
		if len(used) == 1 {
			return "", fmt.Errorf("%q has an unmatched %s", text, used)
		}
		if !slices.Contains(variables, used) {
			return "", fmt.Errorf("%s is not one of %s%s", used, strings.Join(variables, ", "), suggest.DidYouMean(used, variables))
		}
	}
	return parseName(text)
}

func parseFieldPath(text string) (string, error) {
	if slices.Contains(strings.Split(text, "."), "") {
		return "", fmt.Errorf("%q is not a field path like customer.address.city", text)
	}
	return text, nil
}

func lazyRegexp(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}
