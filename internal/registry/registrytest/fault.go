package registrytest

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
)

// Fault spoils some requests. Match, Nth and Times choose them; the other fields say
// what happens. Where several faults are due, all hooks run and the first other effect wins.
type Fault struct {
	// Match is a regular expression for Request.String; "" matches every request.
	Match string
	// Nth is the first matching request to spoil, counted from 1 since Inject.
	Nth int
	// Times is how many are spoiled from there on; 0 means all.
	Times int

	// Hook runs before the request is handled, and may call the Server's methods.
	Hook func(Request)
	// Status replaces the reply. Without a Body it gets a registry's error body.
	Status int
	// Body replaces the reply, with status 200 unless Status is set.
	Body   string
	Header http.Header
	// Drop closes the connection without a reply.
	Drop bool
	// Hang sends nothing until the client gives up.
	Hang bool
	// Cut closes the connection halfway through the true reply.
	Cut bool
	// Applied lets the request take effect before its reply is replaced, dropped or withheld.
	Applied bool
}

// HTML is a Body as a proxy or a login page would send it.
const HTML = "<html><head><title>Sign in</title></head><body>Please sign in.</body></html>"

type activeFault struct {
	Fault
	pattern *regexp.Regexp
	seen    int
}

// Inject adds a fault.
func (s *Server) Inject(fault Fault) {
	s.locked(func() {
		s.faults = append(s.faults, &activeFault{Fault: fault, pattern: regexp.MustCompile(fault.Match)})
	})
}

// Heal removes every fault.
func (s *Server) Heal() { s.locked(func() { s.faults = nil }) }

func (s *Server) dueFaults(request Request) []Fault {
	var due []Fault
	for _, f := range s.faults {
		if !f.pattern.MatchString(request.String()) {
			continue
		}
		f.seen++
		if since := f.seen - max(f.Nth, 1); since >= 0 && (f.Times == 0 || since < f.Times) {
			due = append(due, f.Fault)
		}
	}
	return due
}

func (f Fault) spoils() bool { return f.Status != 0 || f.Body != "" || f.Drop || f.Hang || f.Cut }

func (s *Server) serve(w http.ResponseWriter, r *http.Request, request Request, faults []Fault) {
	var fault Fault
	for _, due := range faults {
		if due.Hook != nil {
			due.Hook(request)
		}
		if !fault.spoils() {
			fault = due
		}
	}
	var answer reply
	if !fault.spoils() || fault.Applied || fault.Cut {
		s.locked(func() { answer = s.answer(request) })
	}
	switch {
	case fault.Hang:
		select {
		case <-r.Context().Done():
		case <-s.closing:
		}
		fallthrough
	case fault.Drop:
		panic(http.ErrAbortHandler)
	case fault.Status != 0 || fault.Body != "":
		standard := fmt.Sprintf(`{"error_code":%d,"message":%q}`, fault.Status, http.StatusText(fault.Status))
		answer = reply{status: cmp.Or(fault.Status, http.StatusOK), header: fault.Header, body: []byte(cmp.Or(fault.Body, standard))}
	}
	// With a promised length unmet, the HTTP server closes the connection.
	w.Header().Set("Content-Length", strconv.Itoa(len(answer.body)))
	answer.writeHeader(w)
	if fault.Cut {
		answer.body = answer.body[:len(answer.body)/2]
	}
	_, _ = w.Write(answer.body) // a client may hang up
}
