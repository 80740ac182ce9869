package registry

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"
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

// tokenSource gets OAuth tokens by the client credentials grant.
type tokenSource struct {
	config  clientcredentials.Config
	address *url.URL
	client  *http.Client
	secrets *secrets
	// turn is held while the fields below are used.
	turn    chan struct{}
	token   *oauth2.Token
	refused *fault
}

func newTokenSource(v *values, client *http.Client, hidden *secrets) *tokenSource {
	tokenURL, id, secret := v.text(varTokenURL), v.text(varClientID), v.text(varClientSecret)
	if tokenURL == "" && id == "" && secret == "" {
		return nil
	}
	if tokenURL == "" || id == "" || secret == "" {
		v.fail(configError(fmt.Sprintf("set all of %s, %s and %s", varTokenURL, varClientID, varClientSecret),
			"the OAuth settings are incomplete"))
		return nil
	}
	address, err := parseURL(tokenURL, v.given[varTokenURL].origin)
	if err != nil {
		v.fail(err)
		return nil
	}
	hidden.hideUser(address.User)
	hidden.add(secret)
	hidden.basic(url.QueryEscape(id), url.QueryEscape(secret))
	return &tokenSource{
		config:  clientcredentials.Config{ClientID: id, ClientSecret: secret, TokenURL: tokenURL, Scopes: strings.Fields(v.text(varScope))},
		address: address, client: client, secrets: hidden, turn: make(chan struct{}, 1),
	}
}

func (s *tokenSource) get(ctx context.Context) (string, *fault) {
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return "", s.explain(context.Cause(ctx))
	}
	if s.refused != nil {
		return "", s.refused
	}
	if !s.token.Valid() {
		token, err := s.config.Token(context.WithValue(ctx, oauth2.HTTPClient, s.client))
		if err != nil {
			failed := s.explain(err)
			if failed.Class == Auth {
				s.refused = failed
			}
			return "", failed
		}
		s.secrets.add(token.AccessToken)
		s.token = token
	}
	return s.token.AccessToken, nil
}

func (s *tokenSource) explain(err error) *fault {
	peer := "the token endpoint at " + s.address.Host
	failed := &fault{reach: everything}
	refusal, answered := errors.AsType[*oauth2.RetrieveError](err)
	switch _, unanswered := errors.AsType[*url.Error](err); {
	case unanswered || errors.Is(err, errSilence):
		failed = connectionFault(peer, err, s.secrets)
		failed.reach = everything
	case !answered:
		// The library's own text may repeat a reply that holds a token.
		failed.failure = failure{Class: Auth, Message: peer + " replied without a token", Hint: "check " + string(varTokenURL)}
	case isTransient(refusal.Response.StatusCode):
		failed.retry, failed.wait = true, retryAfter(refusal.Response.Header)
		failed.failure = failure{
			Class: Network, Message: fmt.Sprintf("%s is unavailable: HTTP %d", peer, refusal.Response.StatusCode), Hint: hintLater,
		}
	default:
		reason := fmt.Sprintf("HTTP %d %s %s", refusal.Response.StatusCode, refusal.ErrorCode, refusal.ErrorDescription)
		failed.failure = failure{
			Class: Auth, Message: peer + " refused to give a token: " + s.secrets.quote(reason),
			Hint: fmt.Sprintf("check %s, %s, %s and %s", varTokenURL, varClientID, varClientSecret, varScope),
		}
	}
	return failed
}
