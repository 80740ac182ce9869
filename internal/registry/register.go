package registry

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	"github.com/schemagate/schemagate/internal/schema"
)

// contentBody is the body of a lookup, a check or a registration.
type contentBody struct {
	Schema
	Version int `json:"version,omitempty"`
}

func contentRequest(path string, content Schema, normalize bool) *request {
	r := &request{method: http.MethodPost, path: path, query: flags(), body: &contentBody{Schema: content}}
	if normalize {
		r.query.Set("normalize", "true")
	}
	return r
}

// Lookup finds the live version of a subject that has this content, which need not
// be the latest. It returns nil, nil if there is none, and always asks the server.
// The match has the references that it was stored with: Apicurio 2.3 goes by text alone.
func (c *Client) Lookup(ctx context.Context, subject string, content Schema, normalize bool) (*Version, error) {
	subject = c.home.absolute(subject)
	reply, err := call[row](ctx, c.conn, contentRequest(subjectPath(subject), content, normalize))
	if isAbsent(err, codeNoSubject, codeNoSchema) {
		return nil, nil
	}
	if err != nil {
		return nil, danglingReference(err)
	}
	found, err := c.unlessStray(ctx, subject, &reply)
	if found == nil {
		return nil, err
	}
	if found.Type == "" {
		found.Type = content.Type
	}
	return c.version(found, false), nil
}

// danglingReference reclassifies Apicurio's 404 for a reference that does not exist.
func danglingReference(err error) error {
	if !isAbsent(err, codeNoVersion) {
		return err
	}
	failure := details(err)
	failure.Class = InvalidSchema
	return &failure
}

// RegisterOptions say how a schema is registered.
type RegisterOptions struct {
	Normalize bool
	// MakeLatest appends content that an older version already has. It needs
	// Confluent 7.9 or later; other servers return the older version as usual.
	MakeLatest bool
}

// Registration is the registry's reply to a write, the same whether or not it
// created a version. Before Confluent 8.0, and on other products, it has only the ID.
type Registration struct {
	ID      int    `json:"id"`
	Version int    `json:"version"`
	GUID    string `json:"guid"`
}

func (r *Registration) validate() error {
	if r.ID < 1 {
		return replyError("lacks the schema's ID")
	}
	return nil
}

// Register adds a version, unless the subject has this content already. After an
// error, MayHaveWritten tells whether a Lookup is needed to know what happened.
// With MakeLatest, which can append twice, a request that may have arrived is never repeated.
func (c *Client) Register(ctx context.Context, subject string, content Schema, options RegisterOptions) (Registration, error) {
	if strings.TrimSpace(content.Text) == "" {
		// The server would copy the latest version instead of refusing.
		return Registration{}, &Error{Class: InvalidSchema, Message: fmt.Sprintf("the schema for subject %q is empty", subject)}
	}
	subject = c.home.absolute(subject)
	r := contentRequest(subjectPath(subject)+"/versions", content, options.Normalize)
	r.writes, r.once, r.mayCrash = true, options.MakeLatest, content.Type == schema.JSON
	if options.MakeLatest {
		r.body = &contentBody{Schema: content, Version: -1}
	}
	reply, err := call[Registration](ctx, c.conn, r)
	c.forgetVersions(c.synonyms(subject))
	return reply, danglingReference(err)
}
