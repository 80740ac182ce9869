package registry

import (
	"errors"
	"io"
	"net"
	"net/url"
	"strings"
	"testing"
)

func TestUnknownHostIsExplainedAndNotRetried(t *testing.T) {
	lookup := &net.DNSError{Err: "no such host", Name: "registry.example", IsNotFound: true}
	err := &url.Error{Op: "Get", URL: "https://registry.example", Err: &net.OpError{Op: "dial", Err: lookup}}
	f := connectionFault("the registry", err, &secrets{})
	if f.Message != "DNS lookup failed for the registry: no such host" || f.retry || f.reach != everything {
		t.Errorf("got %+v", f)
	}
}

func TestReplySizeIsLimited(t *testing.T) {
	for text, want := range map[string]error{"12": nil, "123": errTooLarge} {
		body := &replyBody{source: strings.NewReader(text), alive: func() {}, size: maxReplySize - 2}
		if _, err := io.ReadAll(body); !errors.Is(err, want) {
			t.Errorf("%d bytes with room for 2: got %v, want %v", len(text), err, want)
		}
	}
}
