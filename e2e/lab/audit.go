package lab

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"strings"
	"time"
)

// auditPolicy records requests that can change an object. Leases are left out:
// leader election renews them whether or not there is work.
const auditPolicy = `apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
  - level: None
    resources:
      - {group: coordination.k8s.io}
      - {group: authentication.k8s.io}
      - {group: authorization.k8s.io}
  - level: None
    users: [system:apiserver]
  - level: Metadata
    verbs: [create, update, patch, delete, deletecollection]
`

// Write is a request to change an object, whether or not it succeeded or changed anything.
type Write struct {
	Verb        string
	Group       string
	Resource    string
	Subresource string
	Namespace   string
	Name        string
	// UserAgent tells apart the programs that share a user.
	UserAgent string
	// Code is the HTTP status of the answer.
	Code int
}

// String gives the request in one line.
func (w Write) String() string {
	return fmt.Sprintf("%s %s %s (%d)", w.Verb, path.Join(w.Group, w.Resource, w.Subresource), path.Join(w.Namespace, w.Name), w.Code)
}

type auditEvent struct {
	Verb           string
	Received       time.Time `json:"requestReceivedTimestamp"`
	RequestURI     string
	UserAgent      string
	User           struct{ Username string }
	ObjectRef      struct{ APIGroup, Resource, Subresource, Namespace, Name string }
	ResponseStatus struct{ Code int }
}

func (s *Server) auditPath() string { return s.path("audit.jsonl") }

// Writes returns a user's write requests since a time, leaving out dry runs, Leases and access reviews.
// It goes by when a request came, because a write can be read before its line is in the log.
func (s *Server) Writes(user string, since time.Time) ([]Write, error) {
	file, err := os.Open(s.auditPath())
	if err != nil {
		return nil, fmt.Errorf("audit log of %s: %w", s.Name, err)
	}
	defer func() { _ = file.Close() }()
	var writes []Write
	for log := json.NewDecoder(file); ; {
		var event auditEvent
		if err := log.Decode(&event); errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) { // a line may be half written
			return writes, nil
		} else if err != nil {
			return nil, fmt.Errorf("audit log of %s: %w", s.Name, err)
		}
		if event.Received.Before(since) || event.User.Username != user || strings.Contains(event.RequestURI, "dryRun=All") {
			continue
		}
		object := event.ObjectRef
		writes = append(writes, Write{
			Verb: event.Verb, Group: object.APIGroup, Resource: object.Resource, Subresource: object.Subresource,
			Namespace: object.Namespace, Name: object.Name, UserAgent: event.UserAgent, Code: event.ResponseStatus.Code,
		})
	}
}
