package registry

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"
)

// credentials are what every request carries to say who we are.
type credentials struct {
	headers http.Header
	oauth   *tokenSource
	secrets *secrets
	// private says that the headers or the token hold something secret.
	private bool
}

func newCredentials(v *values, client *http.Client, hidden *secrets) *credentials {
	c := &credentials{headers: http.Header{}, secrets: hidden}
	if logins := v.logins(); len(logins) > 1 {
		v.fail(configError("keep one way of logging in", "both %s and %s are set", logins[0], logins[1]))
	}
	set := func(from variable, name, text string) {
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(text) {
			v.fail(configError("look for a stray line break or space", "%s cannot be sent as an HTTP header", v.given[from].origin))
		}
		if text != "" {
			c.headers.Set(name, text)
		}
	}
	set(varLogicalCluster, "target-sr-cluster", v.text(varLogicalCluster))
	set(varIdentityPool, "Confluent-Identity-Pool-Id", v.text(varIdentityPool))
	for line := range strings.Lines(v.text(varHeaders)) {
		name, text, found := strings.Cut(strings.TrimSpace(line), ":")
		if found {
			// A value such as "1" or "eu" is no secret, and hiding it would garble every message.
			c.keep(slices.DeleteFunc(strings.Fields(text), func(word string) bool { return len(word) < 4 })...)
			set(varHeaders, name, strings.TrimSpace(text))
		} else if name != "" {
			v.fail(configError(`write one "Name: value" a line`, "%s has a line without a colon", v.given[varHeaders].origin))
		}
	}
	if userInfo := v.text(varUserInfo); userInfo != "" {
		user, password, found := strings.Cut(userInfo, ":")
		if !found {
			v.fail(configError("write it as user:password, or key:secret", "%s has no colon", v.given[varUserInfo].origin))
		}
		c.keep(userInfo)
		set(varUserInfo, "Authorization", hidden.basic(user, password))
	}
	if token := strings.TrimPrefix(v.text(varBearerToken), "Bearer "); token != "" {
		c.keep(token)
		set(varBearerToken, "Authorization", "Bearer "+token)
	}
	if c.oauth = newTokenSource(v, client, hidden); c.oauth != nil {
		c.private = true
	}
	return c
}

func (c *credentials) keep(texts ...string) {
	c.private = true
	c.secrets.add(texts...)
}

// sign adds the credentials. Those in the URL count only where there are no others.
func (c *credentials) sign(request *http.Request, user *url.Userinfo) *fault {
	if user != nil {
		password, _ := user.Password()
		request.SetBasicAuth(user.Username(), password)
	}
	for name, texts := range c.headers {
		request.Header[name] = texts
	}
	request.Host = cmp.Or(c.headers.Get("Host"), request.Host)
	if c.oauth == nil {
		return nil
	}
	token, failed := c.oauth.get(request.Context())
	request.Header.Set("Authorization", "Bearer "+token)
	return failed
}
