package registry

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"html"
	"net/url"
	"slices"
	"strings"
	"sync"
	"unicode"
)

const (
	// maxQuoted bounds how many characters of a server's text a message repeats.
	maxQuoted = 600
	// chanceLength is the length from which a text is unlikely to turn up by chance.
	chanceLength = 8
)

// secrets removes credentials from text that others wrote: a server may echo
// what it was sent.
type secrets struct {
	mu sync.Mutex
	// spellings are sorted longest first, so that no secret is left half hidden.
	spellings []string
}

func (s *secrets) add(values ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, value := range values {
		if value == "" {
			continue
		}
		quoted, _ := json.Marshal(value) // a string always encodes
		s.spellings = append(s.spellings, value, url.QueryEscape(value), url.PathEscape(value),
			html.EscapeString(value), string(quoted[1:len(quoted)-1]))
	}
	slices.SortStableFunc(s.spellings, func(a, b string) int { return len(b) - len(a) })
}

// hide replaces the secrets that have at least so many bytes.
func (s *secrets) hide(text string, shortest int) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	pairs := make([]string, 0, 2*len(s.spellings))
	for _, spelling := range s.spellings {
		if len(spelling) >= shortest {
			pairs = append(pairs, spelling, "***")
		}
	}
	return strings.NewReplacer(pairs...).Replace(text)
}

// quote makes foreign text fit for a message: no secret, one line, bounded.
func (s *secrets) quote(text string) string { return oneLine(s.hide(text, 1)) }

// clean is quote for a value that is compared or stored, which a very short secret
// must not alter by chance.
func (s *secrets) clean(value string) string { return oneLine(s.hide(value, chanceLength)) }

func oneLine(text string) string {
	words := strings.FieldsFunc(text, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) })
	line := []rune(strings.Join(words, " "))
	if len(line) > maxQuoted {
		return string(line[:maxQuoted]) + "..."
	}
	return string(line)
}

// basic returns a basic Authorization header, and hides it from now on.
func (s *secrets) basic(user, password string) string {
	encoded := base64.StdEncoding.EncodeToString([]byte(user + ":" + password))
	s.add(cmp.Or(password, user), encoded)
	return "Basic " + encoded
}

// hideUser hides the credentials of a URL.
func (s *secrets) hideUser(user *url.Userinfo) {
	if user != nil {
		password, _ := user.Password()
		s.basic(user.Username(), password)
	}
}
