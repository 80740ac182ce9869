package registry

import (
	"net/url"
	"strings"
)

// DefaultContext is the context of a subject that names none.
const DefaultContext = "."

// SplitContext splits ":.staging:orders" into ".staging" and "orders". A plain
// name is in DefaultContext.
func SplitContext(subject string) (context, name string) {
	if !isQualified(subject) {
		return DefaultContext, subject
	}
	context, name, _ = strings.Cut(subject[1:], ":")
	return context, name
}

// InContext names a subject in a context, which may lack its leading dot. A subject
// that is already qualified stays as it is.
func InContext(context, subject string) string {
	context = strings.TrimPrefix(context, ".")
	if context == "" || isQualified(subject) {
		return subject
	}
	return ":." + context + ":" + subject
}

// Qualify names a reference's subject as the registry reads it: in the referrer's
// context, unless it has one of its own.
func Qualify(referrer, subject string) string {
	if isQualified(subject) || !isQualified(referrer) {
		return subject
	}
	context, _ := SplitContext(referrer)
	return ":" + context + ":" + subject
}

// SeenFrom leaves out the context that a referrer supplies itself, so that the content is the same in every context.
func SeenFrom(referrer, subject string) string {
	own, _ := SplitContext(referrer)
	if context, name := SplitContext(subject); context == own {
		return name
	}
	return subject
}

func isQualified(subject string) bool { return strings.HasPrefix(subject, ":.") }

// home is the context that a registry's URL names. Callers' plain subjects live there.
type home string

// absolute spells a subject as the server does, whatever the URL.
func (h home) absolute(subject string) string {
	return InContext(SplitContext(InContext(string(h), subject)))
}

// relative spells one of the server's names as callers do.
func (h home) relative(absolute string) string {
	context, name := SplitContext(absolute)
	if context == string(h) {
		return name
	}
	return ":" + context + ":" + name
}

// canonical picks one spelling among those that callers may use for a subject.
func (h home) canonical(subject string) string { return h.relative(h.absolute(subject)) }

// segment escapes a name as one path segment. QueryEscape also covers "+" and ";",
// which some servers read as a space and as the end of the name.
func segment(name string) string {
	if name == "." || name == ".." {
		return strings.Repeat("%2E", len(name))
	}
	return strings.ReplaceAll(url.QueryEscape(name), "+", "%20")
}
