package manifest

import (
	"cmp"

	"go.yaml.in/yaml/v3"
)

// Limits on one text. They are far above real use, and keep time and memory bounded.
const (
	// MaxSize is the most bytes in a text.
	MaxSize = 256 << 20
	// MaxDocuments is the most documents in a text.
	MaxDocuments = 500_000
	// MaxDocumentSize is the most bytes in a document. The items of a List count separately.
	MaxDocumentSize = 32 << 20
	// MaxEntries is the most keys and list items in a document. The items of a List count separately.
	MaxEntries = 1_000_000
	// MaxDepth is the deepest nesting of mappings and lists.
	MaxDepth = 200
	// MaxAliasSize is the most bytes that aliases and merge keys may add to a text.
	MaxAliasSize = 32 << 20
)

// checkSize refuses a document before its parse tree, many times its size, is built.
func (d Document) checkSize() error {
	if len(d.Text) > MaxDocumentSize {
		return limitAt(d.Line, "the document is larger than %d MiB; split it", MaxDocumentSize>>20)
	}
	if len(d.Text) > MaxEntries && countEntries(d.Text) > MaxEntries {
		return limitAt(d.Line, "the document has more than %d keys and list items; split it", MaxEntries)
	}
	return nil
}

// countEntries counts the signs that can open a key or an item, wherever they stand.
func countEntries(text []byte) int {
	count := 0
	for i, c := range text {
		switch c {
		case ',', '[', '{':
			count++
		case ':', '-', '?':
			// YAML also takes some characters beyond ASCII as line ends.
			if i+1 < len(text) && (isSpace(text[i+1]) || text[i+1] >= 0x80) {
				count++
			}
		}
	}
	return count
}

// checkTree follows every alias once, so that no other code has to look out for cycles or for aliases that multiply.
// aliasLine is the line of the outermost alias being followed, or 0.
func (e *Encoder) checkTree(node *yaml.Node, depth, aliasLine int) error {
	const nodeCost = 8 // so that empty nodes add up too
	if depth > MaxDepth {
		return tooDeep(node.Line)
	}
	if node.Kind == yaml.AliasNode {
		node, aliasLine = node.Alias, cmp.Or(aliasLine, node.Line)
	}
	if aliasLine > 0 {
		if e.aliasSize += len(node.Value) + nodeCost; e.aliasSize > MaxAliasSize {
			return limitAt(aliasLine, "aliases expand to more than %d MiB; use fewer aliases inside anchors", MaxAliasSize>>20)
		}
	}
	for _, child := range node.Content {
		if err := e.checkTree(child, depth+1, aliasLine); err != nil {
			return err
		}
	}
	return nil
}

func tooDeep(line int) *Error {
	return limitAt(line, "nesting is deeper than %d levels; flatten it, and look for an alias inside its own anchor", MaxDepth)
}
