package registry

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"
)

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
