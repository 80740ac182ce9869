package registry

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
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

var errSilence = errors.New("the server fell silent")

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
