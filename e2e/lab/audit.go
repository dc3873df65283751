package lab

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"strings"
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

// Mark is a point in a server's audit log. The zero value is its start.
type Mark int64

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
	RequestURI     string
	UserAgent      string
	User           struct{ Username string }
	ObjectRef      struct{ APIGroup, Resource, Subresource, Namespace, Name string }
	ResponseStatus struct{ Code int }
}

func (s *Server) auditPath() string { return s.path("audit.jsonl") }

// Mark returns the present end of the audit log.
func (s *Server) Mark() (Mark, error) {
	info, err := os.Stat(s.auditPath())
	if err != nil {
		return 0, fmt.Errorf("audit log of %s: %w", s.Name, err)
	}
	return Mark(info.Size()), nil
}

// Writes returns a user's write requests since a mark, leaving out dry runs, Leases and access reviews.
func (s *Server) Writes(user string, since Mark) ([]Write, error) {
	file, err := os.Open(s.auditPath())
	if err != nil {
		return nil, fmt.Errorf("audit log of %s: %w", s.Name, err)
	}
	defer func() { _ = file.Close() }()
	writes, err := readWrites(file, user, since)
	if err != nil {
		return nil, fmt.Errorf("audit log of %s: %w", s.Name, err)
	}
	return writes, nil
}

// readWrites parses whole lines only, since a mark or the file's end can fall inside one that is being written.
func readWrites(log io.Reader, user string, since Mark) ([]Write, error) {
	var writes []Write
	lines := bufio.NewReader(log)
	for end := Mark(0); ; {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return writes, nil
		}
		if err != nil {
			return nil, err
		}
		if end += Mark(len(line)); end <= since {
			continue
		}
		var event auditEvent
		if err := json.Unmarshal(line, &event); err != nil {
			return nil, err
		}
		if event.User.Username != user || strings.Contains(event.RequestURI, "dryRun=All") {
			continue
		}
		object := event.ObjectRef
		writes = append(writes, Write{
			Verb: event.Verb, Group: object.APIGroup, Resource: object.Resource, Subresource: object.Subresource,
			Namespace: object.Namespace, Name: object.Name, UserAgent: event.UserAgent, Code: event.ResponseStatus.Code,
		})
	}
}
