package registry

import (
	"net"
	"net/url"
	"regexp"
	"strings"
)

// endpoint is one address of the registry.
type endpoint struct {
	// base has no credentials, no context and no final slash.
	base *url.URL
	user *url.Userinfo
	home home
}

func (e endpoint) String() string {
	if e.home == DefaultContext {
		return e.base.String()
	}
	return e.base.String() + "/contexts/" + string(e.home)
}

// parseEndpoints reads comma-separated URLs. No message repeats the text, since one
// that does not parse may hold a password anywhere.
func parseEndpoints(list, origin string) ([]endpoint, error) {
	// A comma may also be part of a password, so only one before a scheme divides.
	list = regexp.MustCompile(`(?i)\s*,\s*(https?://)`).ReplaceAllString(strings.Trim(list, ", "), "\x00$1")
	var endpoints []endpoint
	for text := range strings.SplitSeq(list, "\x00") {
		address, err := parseURL(text, origin)
		if err != nil {
			return nil, err
		}
		if address.RawQuery != "" {
			return nil, configError("send tokens with "+string(varHeaders), "%s must not have a query (?...)", origin)
		}
		next := splitEndpoint(address)
		if len(endpoints) > 0 && next.home != endpoints[0].home {
			return nil, configError("list only addresses of one registry", "the URLs in %s name different contexts", origin)
		}
		endpoints = append(endpoints, next)
	}
	return endpoints, nil
}

func parseURL(text, origin string) (*url.URL, error) {
	address, err := url.Parse(text)
	if err != nil || (address.Scheme != "http" && address.Scheme != "https") || address.Hostname() == "" ||
		strings.Contains(address.Host, ",") || strings.Contains(address.Path+address.RawQuery, "@") || address.Fragment != "" {
		return nil, configError("write it as https://host:port/path, and percent-encode any / ? # or % in a password",
			"%s is not an http or https URL", origin)
	}
	return address, nil
}

func splitEndpoint(address *url.URL) endpoint {
	e := endpoint{base: &url.URL{Scheme: address.Scheme, Host: address.Host}, user: address.User, home: DefaultContext}
	e.base.Path = strings.TrimRight(address.Path, "/")
	if before, context, found := strings.Cut(e.base.Path, "/contexts/"); found && !strings.Contains(context, "/") {
		e.base.Path, e.home = before, home("."+strings.TrimPrefix(strings.Trim(context, ":"), "."))
	}
	return e
}

// inTheClear reports whether what is sent to the address crosses a network unencrypted.
func inTheClear(address *url.URL) bool {
	host := strings.ToLower(address.Hostname())
	return address.Scheme == "http" && host != "localhost" && !net.ParseIP(host).IsLoopback()
}
