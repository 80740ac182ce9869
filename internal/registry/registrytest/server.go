// Package registrytest runs a schema registry inside a test, on real HTTP.
//
// It keeps state, stores its own printing of each schema as a real one does, and
// takes validity and verdicts from the format engines. It therefore tests clients
// and whole flows, but is no evidence that the engines are right.
package registrytest

import (
	"bytes"
	"crypto/rand"
	"encoding/base64"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/schemagate/schemagate/internal/registry"
)

// Flavour is the product that a Server imitates.
type Flavour string

// The flavours. Apicurio is release 2.3.1, and Confluent7 is 7.6.
const (
	Confluent8 Flavour = "confluent-8"
	Confluent7 Flavour = "confluent-7"
	Karapace   Flavour = "karapace"
	Apicurio   Flavour = "apicurio"
	Redpanda   Flavour = "redpanda"
)

// Flavours lists them all.
func Flavours() []Flavour { return []Flavour{Confluent8, Confluent7, Karapace, Apicurio, Redpanda} }

func (f Flavour) isConfluent() bool { return f == Confluent8 || f == Confluent7 }

// ApicurioPath ends an Apicurio server's URL. It answers without it too, as behind a proxy.
const ApicurioPath = "/apis/ccompat/v6"

// Server is a registry, empty at first. Its methods are safe to call at any time.
type Server struct {
	// URL is the value for SCHEMA_REGISTRY_URL.
	URL string

	listener *httptest.Server
	closing  chan struct{}
	close    sync.Once

	// mu guards the fields below, and is held while a request is applied.
	mu            sync.Mutex
	store         *store
	log           []Request
	faults        []*activeFault
	authorization string
}

// Request is an entry of a Server's log.
type Request struct {
	Method string
	// Target is the escaped path and the query, without ApicurioPath.
	Target string
	Header http.Header
	Body   string
}

// String is what patterns are matched against, as in "GET /config/orders?defaultToGlobal=true".
func (r Request) String() string { return r.Method + " " + r.Target }

// Writes is a pattern for every request that may change the registry.
const Writes = `^(PUT|DELETE) |^POST (/contexts/[^/]+)?/subjects/[^/]+/versions`

// Start runs a registry until the test ends.
func Start(t testing.TB, flavour Flavour) *Server {
	s := Listen(flavour)
	t.Cleanup(s.Close)
	return s
}

// Listen runs a registry on loopback until Close.
func Listen(flavour Flavour) *Server {
	s := &Server{store: newStore(flavour), closing: make(chan struct{})}
	s.listener = httptest.NewServer(s)
	s.URL = s.listener.URL
	if flavour == Apicurio {
		s.URL += ApicurioPath
	}
	return s
}

// Close stops the server; later connections are refused.
func (s *Server) Close() {
	s.close.Do(func() {
		close(s.closing)
		s.listener.Close()
	})
}

// RequireBasic answers 401 to requests without this user and password.
func (s *Server) RequireBasic(user, password string) {
	s.locked(func() { s.authorization = "Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+password)) })
}

// RequireBearer answers 401 to requests without this token.
func (s *Server) RequireBearer(token string) {
	s.locked(func() { s.authorization = "Bearer " + token })
}

// Requests returns the logged requests that match a regular expression; "" matches all.
func (s *Server) Requests(pattern string) (matching []Request) {
	expression := regexp.MustCompile(pattern)
	s.locked(func() { matching = slices.Clone(s.log) })
	return slices.DeleteFunc(matching, func(r Request) bool { return !expression.MatchString(r.String()) })
}

// Count is the number of Requests.
func (s *Server) Count(pattern string) int { return len(s.Requests(pattern)) }

// ResetLog empties the log.
func (s *Server) ResetLog() { s.locked(func() { s.log = nil }) }

func (s *Server) locked(action func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	action()
}

// ServeHTTP lets a test put the registry behind a listener of its own, such as one with TLS.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	request := Request{Method: r.Method, Target: r.URL.RequestURI(), Header: r.Header, Body: string(body)}
	var faults []Fault
	s.locked(func() {
		if s.store.flavour == Apicurio {
			request.Target = strings.TrimPrefix(request.Target, ApicurioPath)
		}
		s.log = append(s.log, request)
		faults = s.dueFaults(request)
	})
	s.serve(w, r, request, faults)
}

func (s *Server) answer(request Request) reply {
	if s.authorization == "" || request.Header.Get("Authorization") == s.authorization {
		return s.store.route(request)
	}
	answer := encode(http.StatusUnauthorized, refuse(http.StatusUnauthorized, "Unauthorized"))
	answer.header = http.Header{"Www-Authenticate": {`Basic realm="registry"`}}
	if request.Method == http.MethodPut {
		answer.body = nil
	}
	return answer
}

// reply is an HTTP response.
type reply struct {
	status int
	header http.Header
	body   []byte
}

func (r reply) writeHeader(w http.ResponseWriter) {
	w.Header().Set("Content-Type", "application/vnd.schemaregistry.v1+json")
	if bytes.HasPrefix(r.body, []byte("<")) {
		w.Header().Set("Content-Type", "text/html")
	}
	for name, values := range r.header {
		w.Header()[name] = values
	}
	w.WriteHeader(r.status)
}

// FastRetries are environment variables, as NAME=value, that shorten a client's pauses.
func FastRetries() []string { return []string{"SCHEMA_REGISTRY_RETRY_WAIT_MS=1"} }

// Getenv looks names up among NAME=value pairs; a later pair wins.
func Getenv(pairs ...string) func(string) string {
	return func(name string) string {
		for _, pair := range slices.Backward(pairs) {
			if value, ok := strings.CutPrefix(pair, name+"="); ok {
				return value
			}
		}
		return ""
	}
}

// Connect returns a new client that sees only FastRetries and the given NAME=value pairs.
func Connect(t testing.TB, url string, environment ...string) *registry.Client {
	t.Helper()
	client, err := registry.New(registry.Options{URL: url, Getenv: Getenv(append(FastRetries(), environment...)...)})
	if err != nil {
		t.Fatal(err)
	}
	return client
}

// Real returns the URL of the registry named in SCHEMAGATE_TEST_REGISTRY_URL, or skips
// the test. That registry outlives the test: start every subject with a UniquePrefix.
func Real(t testing.TB) string {
	t.Helper()
	url := os.Getenv("SCHEMAGATE_TEST_REGISTRY_URL")
	if url == "" {
		t.Skip("SCHEMAGATE_TEST_REGISTRY_URL names no registry")
	}
	return url
}

// UniquePrefix returns a start for subject names that no other test uses.
func UniquePrefix() string { return "test-" + strings.ToLower(rand.Text()[:10]) + "-" }
