package input

import (
	"bytes"
	"regexp"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/fitout-dev/fitout/internal/core/manifest"
)

var (
	typeKey      = regexp.MustCompile(`(?m)(^[ \t-]*|[{,"'] ?)(apiVersion|kind)["']?[ \t]*:`)
	topLevelType = regexp.MustCompile(`(?m)^(apiVersion|kind): *["']?([\w./-]+)`)
)

// addFile takes the result of reading one file. A file that was found in a folder and has no Kubernetes object is ignored.
func (r *reader) addFile(f file, text []byte, err error) {
	if err != nil {
		r.fail(fileProblem(f.name, err))
		return
	}
	documents, err := manifest.Split(text)
	if err != nil {
		r.fail(textProblem(f.name, err))
		return
	}
	if len(documents) == 0 && f.named {
		r.warn(Problem{Position: Position{File: f.name}, Message: "it holds no document; check the command that wrote it"})
	}
	var strays, unreadable Problems
	kubernetes := f.named
	for _, document := range documents {
		if r.stopped {
			return
		}
		r.encoder.OnDuplicate = func(err *manifest.Error) { r.fail(textProblem(f.name, err)) }
		items, err := document.Items(&r.encoder)
		if isLimit(err) && (kubernetes || typeKey.Match(document.Text)) {
			// The limit on aliases is shared, so later documents would fail through no fault of their own.
			r.fail(textProblem(f.name, err))
			r.stopped = true
		} else if err != nil {
			// Zero bytes hide the keys of a file in another encoding, so it may well hold objects.
			kubernetes = kubernetes || typeKey.Match(document.Text) || bytes.Contains(document.Text, []byte{0})
			unreadable = r.addUnreadable(unreadable, textProblem(f.name, err), document)
		}
		for _, item := range items {
			at := place{Position{f.name, item.Line}, item}
			if claimsType(item) {
				kubernetes = true
				r.addObject(item, origin{at.Position, []place{at}})
			} else if kubernetes && sealed(item) {
				r.warn(Problem{Position: at.Position, Message: "skipped: it is encrypted with SOPS, and is no Kubernetes object"})
			} else if len(strays) < maxProblems {
				strays = append(strays, strayProblem(at.Position, item))
			}
		}
	}
	if kubernetes {
		r.fail(slices.Concat(strays, unreadable)...)
	} else if len(unreadable) > 0 {
		unreadable[0].Message = "skipped, as it shows no Kubernetes object: " + unreadable[0].Message
		r.warn(unreadable[0])
	}
}

// addUnreadable records a document that does not parse. It only warns if the cause may be a ${VAR},
// as in a clusterctl template, and the kind is one that a plan can do without.
func (r *reader) addUnreadable(unreadable Problems, problem Problem, document manifest.Document) Problems {
	if bytes.Contains(document.Text, []byte("${")) {
		header := map[string]string{}
		matches := topLevelType.FindAllSubmatch(document.Text, 3)
		for _, match := range matches {
			header[string(match[1])] = string(match[2])
		}
		class, mistake := classify(header["apiVersion"], header["kind"])
		if len(matches) == 2 && len(header) == 2 && mistake == nil && !class.essential() && !bytes.Contains(document.Text, []byte("\nitems:")) {
			if class == classProvider {
				r.skipped = append(r.skipped, Problem{Position: problem.Position, Object: Key{Kind: header["kind"]}, Message: problem.Message})
			}
			problem.Message = "skipped this " + header["kind"] + ": " + problem.Message
			r.warn(problem)
			return unreadable
		}
	}
	if len(unreadable) < maxProblems {
		return append(unreadable, problem)
	}
	return unreadable
}

// claimsType reports whether a document means to be a Kubernetes object. Chart.yaml, with only an apiVersion, does not.
func claimsType(node *yaml.Node) bool {
	if node.Kind != yaml.MappingNode {
		return false
	}
	has := func(key string) bool {
		value, _ := manifest.Find(node, key)
		return value != nil
	}
	if has("apiVersion") && has("kind") {
		return true
	}
	return (has("apiVersion") || has("kind")) && (has("metadata") || has("spec"))
}

func strayProblem(at Position, node *yaml.Node) Problem {
	message := "the document has no apiVersion and kind; add them, or remove the document or the --- before it"
	switch {
	case placeholder.MatchString(node.Value):
		message = "the document is an unsubstituted ${...}; " + substituteAdvice
	case node.Kind != yaml.MappingNode:
		message = "the document is " + manifest.Describe(node) + ", not a Kubernetes object; remove it"
	}
	return Problem{Position: at, Message: message}
}
