package registry

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"
)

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
