package registry

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
)

// Class is the kind of a failure. It decides the exit code.
type Class string

// The classes.
const (
	// Network is any failure to get an answer that a registry would give.
	Network Class = "network"
	// Auth is a 401, a 403 or a refused token request.
	Auth Class = "auth"
	// Config is a fault in our own settings, or a name or value that the registry forbids.
	Config Class = "config"
	// Rejected is a registration refused as incompatible.
	Rejected Class = "rejected"
	// InvalidSchema is a text that the registry cannot parse, resolve or store.
	InvalidSchema Class = "invalid schema"
	// NotPermitted is a write that the subject's mode forbids.
	NotPermitted Class = "not permitted"
	// NotFound is the registry's own word that a subject, version or ID does not exist.
	NotFound Class = "not found"
	// ServerCrash is an exception on every try while the server compared JSON Schemas.
	// A fault of the server looks the same, so alone it is no verdict.
	ServerCrash Class = "server crash"
	// NotCovered is a question that a snapshot cannot answer.
	NotCovered Class = "not covered"
)

// ErrUnsupported means that this registry cannot answer the question truthfully.
var ErrUnsupported = errors.New("not supported by this registry")

// Error is every failure but ErrUnsupported. It holds no secret. A registry that
// fails as a whole gives the same Message to every call.
type Error struct {
	Class Class
	// Status and Code are the HTTP status and the registry's error_code, or 0.
	Status, Code int
	// Message is the cause, on one line.
	Message string
	// Hint says what to try next, and may be empty.
	Hint string
	// MayHaveWritten is set on a failed write that the registry might have applied.
	MayHaveWritten bool

	// cause is the context's error, if that ended the call.
	cause error
	// noRoute marks an API's own reply that it lacks the endpoint.
	noRoute bool
	// zeroCode marks an error_code that is present and 0, as only Apicurio sends.
	zeroCode bool
}

func (e *Error) Error() string { return e.Message }

// Unwrap returns context.Canceled or context.DeadlineExceeded where one ended the call.
func (e *Error) Unwrap() error { return e.cause }

// ClassOf returns the class of an *Error in the chain, or "".
func ClassOf(err error) Class { return details(err).Class }

// MayHaveWritten reports whether a failed write might have been applied all the same.
func MayHaveWritten(err error) bool { return details(err).MayHaveWritten }

func details(err error) Error {
	if failure, ok := errors.AsType[*Error](err); ok {
		return *failure
	}
	return Error{}
}

// The registry's own error codes.
const (
	codeNoSubject      = 40401
	codeNoVersion      = 40402
	codeNoSchema       = 40403
	codeNoConfig       = 40408
	codeNoMode         = 40409
	codeBadVersion     = 42202
	codeBadLevel       = 42203
	codeBadMode        = 42204
	codeNotPermitted   = 42205
	codeBadSubject     = 42208
	codeLeaderNotKnown = 50004
)

// isAbsent reports whether the registry answered 404 with one of the codes.
func isAbsent(err error, codes ...int) bool {
	failure := details(err)
	return failure.Status == http.StatusNotFound && slices.Contains(codes, failure.Code)
}

func lacksRoute(err error) bool { return details(err).noRoute }

func configError(hint, format string, args ...any) *Error {
	return &Error{Class: Config, Message: fmt.Sprintf(format, args...), Hint: hint}
}

func missingVersion(subject string, number int) *Error {
	return &Error{
		Class: NotFound, Status: http.StatusNotFound, Code: codeNoVersion,
		Message: fmt.Sprintf("the registry has no version %d of subject %q", number, subject),
	}
}
