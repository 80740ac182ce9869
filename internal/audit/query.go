package audit

import (
	"encoding/binary"
	"errors"
	"fmt"
)

// Query names a schema in one of three ways: by ID, by GUID, or by subject and version.
type Query struct {
	ID      int    `json:"id,omitempty"`
	GUID    string `json:"guid,omitempty"`
	Subject string `json:"subject,omitempty"`
	Version int    `json:"version,omitempty"`
	// Context is where the ID or subject holds; "" leaves that to the environment or the URL.
	Context string `json:"context,omitempty"`
}

// String names the schema in a sentence.
func (q Query) String() string {
	switch {
	case q.GUID != "":
		return "GUID " + q.GUID
	case q.Subject != "":
		return fmt.Sprintf("version %d of %s", q.Version, q.Subject)
	}
	return fmt.Sprintf("ID %d", q.ID)
}

// The first byte of Confluent's prefix says what follows it.
const (
	magicID   = 0
	magicGUID = 1
	// PrefixSize is the most bytes that QueryOf reads.
	PrefixSize = 17
)

// QueryOf reads the prefix of a raw Kafka key, value or schema ID header.
func QueryOf(message []byte) (Query, error) {
	switch {
	case len(message) >= 5 && message[0] == magicID:
		return Query{ID: int(binary.BigEndian.Uint32(message[1:]))}, nil
	case len(message) >= PrefixSize && message[0] == magicGUID:
		guid := message[1:PrefixSize]
		return Query{GUID: fmt.Sprintf("%x-%x-%x-%x-%x", guid[:4], guid[4:6], guid[6:8], guid[8:10], guid[10:])}, nil
	}
	return Query{}, errors.New("it does not start with Confluent's prefix: a zero byte and a 4-byte ID, or a one and a 16-byte GUID")
}
