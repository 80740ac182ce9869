package registry

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"
)

const (
	hintLater = "try again later; nothing is known about the schemas from this failure"
	hintURL   = "check the registry's URL, its path included, and any proxy or login page in front of it"
)

// reach is how much a failure says about other requests.
type reach int

const (
	// answer is the registry's considered reply; the registry is well.
	answer reach = iota
	// unclear may concern one subject or all of them.
	unclear
	// everything would fail the same way.
	everything
)

// failure lets fault embed an Error without becoming an error itself.
type failure Error

// fault is the failure of one attempt.
type fault struct {
	failure
	reach reach
	// retry says that the same address may do better later.
	retry bool
	// wait is how long the server asked us to stay away.
	wait time.Duration
	// timedOut limits retries, since each one is slow.
	timedOut bool
	// delivered says that the server may have acted on the request.
	delivered bool
}

var (
	errSilence  = errors.New("the server fell silent")
	errTooLarge = fmt.Errorf("the reply is larger than the limit of %d MiB", maxReplySize>>20)
)

func stoppedError(ctx context.Context, peer string) *Error {
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return &Error{
			Class: Network, Message: "timed out waiting for " + peer, cause: ctx.Err(),
			Hint: "check that the registry is reachable from here, or raise --timeout",
		}
	}
	return &Error{Class: Network, Message: "interrupted while waiting for " + peer, cause: ctx.Err()}
}

// connectionFault explains why no complete reply came from the peer.
func connectionFault(peer string, err error, hidden *secrets) *fault {
	f := &fault{failure: failure{Class: Network}, reach: everything}
	cause := hidden.quote(innermost(err).Error())
	operation := ""
	if failed, ok := errors.AsType[*net.OpError](err); ok {
		operation = failed.Op
	}
	if operation == "proxyconnect" {
		peer = "the proxy for " + peer
	}
	lookup, isDNS := errors.AsType[*net.DNSError](err)
	_, isUntrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, isNotTLS := errors.AsType[tls.RecordHeaderError](err)
	tunnel, isTunnel := errors.AsType[tunnelError](err)
	timeout, isNet := errors.AsType[net.Error](err)
	switch {
	case isDNS:
		f.retry = !lookup.IsNotFound
		f.explain("check the host name, and that this machine is on the right network", "DNS lookup failed for %s: %s", peer, lookup.Err)
	case isTunnel:
		f.retry = isTransient(int(tunnel))
		if tunnel == http.StatusProxyAuthRequired {
			f.Class = Auth
		}
		f.explain("check HTTPS_PROXY, its credentials, and NO_PROXY", "the proxy refused to connect to %s: HTTP %d", peer, int(tunnel))
	case isUntrusted:
		f.explain("check the host name; for a private CA, set "+string(varCA)+"_FILE", "TLS certificate of %s is not trusted: %s", peer, cause)
	case isNotTLS || errors.Is(err, http.ErrSchemeMismatch):
		f.explain("check the port, or use http://", "%s does not speak TLS", peer)
	case operation == "remote error":
		f.explain("if it wants a client certificate, check "+string(varClientCert)+"_FILE", "TLS handshake refused by %s: %s", peer, cause)
	case errors.Is(err, errSilence) || isNet && timeout.Timeout():
		f.retry, f.timedOut, f.reach = true, true, unclear
		f.explain("check firewalls and proxies; for a slow registry, raise "+string(varReadTimeout), "timed out waiting for %s", peer)
	case operation == "dial" || operation == "proxyconnect":
		f.retry = true
		f.explain("check the host and port, and that it is running", "cannot connect to %s: %s", peer, cause)
	default:
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			cause = "the connection was closed"
		}
		f.retry, f.reach = true, unclear
		f.explain("try again; if it persists, check the scheme (http or https) and any proxy", "the reply of %s was cut off: %s", peer, cause)
	}
	return f
}

func (f *fault) explain(hint, format string, args ...any) {
	f.Message, f.Hint = fmt.Sprintf(format, args...), hint
}

// tunnelError is the status with which a proxy refused CONNECT.
type tunnelError int

func (e tunnelError) Error() string { return http.StatusText(int(e)) }

// innermost drops the wrappers, which repeat URLs, paths and passing port numbers.
func innermost(err error) error {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err
}

func isTransient(status int) bool {
	return status == http.StatusRequestTimeout || status == http.StatusTooManyRequests ||
		status >= http.StatusInternalServerError && status != http.StatusNotImplemented
}

// retryAfter reads Retry-After, in seconds or as a date, or else X-RateLimit-Reset.
func retryAfter(header http.Header) time.Duration {
	text := cmp.Or(header.Get("Retry-After"), header.Get("X-RateLimit-Reset"))
	if seconds, err := strconv.ParseUint(text, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if date, err := http.ParseTime(text); err == nil {
		return max(time.Until(date), 0)
	}
	return 0
}

// statusFault explains a reply whose status is not 200.
func statusFault(peer string, r *request, response *http.Response, body []byte, hidden *secrets) *fault {
	var reply *struct {
		Code    *int   `json:"error_code"`
		Message string `json:"message"`
	}
	status := response.StatusCode
	f := &fault{failure: failure{Class: Network, Status: status}, reach: unclear}
	said := fmt.Sprintf("HTTP %d", status)
	isJSON := json.Unmarshal(body, &reply) == nil && reply != nil
	hasCode := isJSON && reply.Code != nil
	if hasCode {
		f.Code, f.zeroCode = *reply.Code, *reply.Code == 0
	}
	if isJSON && reply.Message != "" {
		said += ": " + hidden.quote(reply.Message)
	}
	switch {
	case status == http.StatusUnauthorized || status == http.StatusProxyAuthRequired:
		f.Class = Auth
		f.explain(loginHint(response), "%s did not accept the login (%s)", peer, said)
	case status == http.StatusForbidden:
		f.Class = Auth
		f.explain("give these credentials that permission"+r.permissionHint, "%s denied %s (%s)", peer, r, said)
	case isTransient(status):
		f.retry, f.wait = true, retryAfter(response.Header)
		f.delivered = status != http.StatusTooManyRequests && f.Code != codeLeaderNotKnown
		f.explain(hintLater, "%s is unavailable (%s)", peer, said)
		if status == http.StatusTooManyRequests {
			f.explain("try again later, or run fewer jobs at once", "%s is limiting our request rate (%s)", peer, said)
		}
	case status/100 == 3:
		f.explain("set the registry's URL to its final address; redirects are refused so that credentials go nowhere else",
			"%s redirects%s (HTTP %d)", peer, redirectTarget(response, hidden), status)
	case hasCode && f.classifyAnswer():
		f.reach = answer
		f.Message = fmt.Sprintf("%s refused %s (%s)", peer, r, said)
	default:
		f.delivered = status/100 == 2
		f.noRoute = isJSON && (status == http.StatusNotFound || status == http.StatusMethodNotAllowed || status == http.StatusNotImplemented)
		f.explain(hintURL, "%s does not answer as a schema registry (%s)", peer, said)
		if strings.Contains(r.path, "%2F") {
			f.Hint += "; a proxy must pass %2F in a subject's name unchanged"
		}
	}
	return f
}

// classifyAnswer sets the class of a reply that only a registry would give.
func (f *fault) classifyAnswer() bool {
	switch {
	case f.Status == http.StatusNotFound && f.Code/100 == http.StatusNotFound:
		f.Class = NotFound
	case f.Status == http.StatusConflict:
		f.Class = Rejected
	case f.Status == http.StatusRequestEntityTooLarge:
		f.Class, f.Hint = InvalidSchema, "split the schema with references, or raise the registry's size limit"
	case f.Status != http.StatusUnprocessableEntity:
		return false
	case f.Code == codeNotPermitted:
		f.Class, f.Hint = NotPermitted, "the subject's mode must be "+ReadWrite
	case f.Code == codeBadVersion || f.Code == codeBadLevel || f.Code == codeBadMode || f.Code == codeBadSubject:
		f.Class = Config
	default:
		f.Class = InvalidSchema
	}
	return true
}

func loginHint(response *http.Response) string {
	switch {
	case response.StatusCode == http.StatusProxyAuthRequired:
		return "the proxy wants credentials: put them in its URL"
	case response.Request.Header.Get("Authorization") == "":
		return fmt.Sprintf("no credentials were sent: set %s or %s", varUserInfo, varBearerToken)
	}
	return "check that the credentials are current and made for this registry; a Kafka cluster's API key will not do"
}

func redirectTarget(response *http.Response, hidden *secrets) string {
	target, err := response.Location()
	if err != nil {
		return ""
	}
	return " to " + hidden.quote(target.Scheme+"://"+target.Host)
}
