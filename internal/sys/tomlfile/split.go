package tomlfile

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"
)

const (
	entriesPerBatch = 16
	// maxKeys is far more than a batch of real entries has. It is met when a
	// missing header puts a whole list inside one entry.
	maxKeys = 2000
)

// manner is the way in which a top-level key was defined, before the first header.
type manner int

const (
	byValue manner = iota + 1
	byDottedKey
)

// splitter deals expressions into batches. An entry is what the first two parts
// of a key name, such as people.ada, and all of it goes to one batch. TOML's
// rules on defining a key twice are thus left to the decoder, but for the top level.
type splitter struct {
	parser          unstable.Parser
	entriesPerBatch int
	batches         []*batch
	batchOf         map[[2]string]*batch
	defined         map[string]manner

	// table is the key of the last header, which is headerText on headerLine.
	table      []string
	headerText []byte
	headerLine int

	// lineEnds is the number of them before offset.
	offset, lineEnds int
}

// split returns the batches of the document, up to its first mistake if there is an error.
func split(text []byte, entriesPerBatch int) ([]*batch, error) {
	s := splitter{entriesPerBatch: entriesPerBatch, batchOf: map[[2]string]*batch{}, defined: map[string]manner{}}
	s.parser.Reset(text)
	for s.parser.NextExpression() {
		take := s.takeHeader
		if s.parser.Expression().Kind == unstable.KeyValue {
			take = s.takeKeyValue
		}
		if err := take(s.parser.Expression()); err != nil {
			return s.batches, err
		}
	}
	if bad, ok := errors.AsType[*unstable.ParserError](s.parser.Error()); ok {
		return s.batches, fmt.Errorf("line %d: %s", s.parser.Shape(s.parser.Range(bad.Highlight)).Start.Line, bad.Message)
	}
	return s.batches, s.parser.Error()
}

// line returns the line on which a range begins. Ranges must come in order.
func (s *splitter) line(r unstable.Range) int {
	s.lineEnds += bytes.Count(s.parser.Data()[s.offset:r.Offset], []byte("\n"))
	s.offset = int(r.Offset)
	return s.lineEnds + 1
}

// keyOf appends the parts of a node's key to a table's, and returns where the key is written.
func keyOf(table []string, node *unstable.Node) (key []string, written unstable.Range) {
	key = slices.Clip(table)
	for parts := node.Key(); parts.Next(); {
		part := parts.Node()
		if len(key) == len(table) {
			written.Offset = part.Raw.Offset
		}
		written.Length = part.Raw.Offset + part.Raw.Length - written.Offset
		key = append(key, string(part.Data))
	}
	return key, written
}

func (s *splitter) takeHeader(node *unstable.Node) error {
	key, written := keyOf(nil, node)
	format := "[%s]"
	if node.Kind == unstable.ArrayTable {
		format = "[[%s]]"
	}
	s.table, s.headerText, s.headerLine = key, fmt.Appendf(nil, format, s.parser.Raw(written)), s.line(written)
	if was := s.defined[key[0]]; was == byValue || was == byDottedKey && len(key) == 1 {
		return definedTwice(s.headerLine, key[0])
	}
	_, err := s.batchFor(key, s.headerLine, 1)
	return err
}

func (s *splitter) takeKeyValue(node *unstable.Node) error {
	key, written := keyOf(s.table, node)
	if s.table == nil {
		now := byDottedKey
		if len(key) == 1 {
			now = byValue
		}
		if was := s.defined[key[0]]; was != 0 && (was == byValue || now == byValue) {
			return definedTwice(s.line(written), key[0])
		}
		s.defined[key[0]] = now
	}
	if len(key) > 1 || node.Value().Kind != unstable.InlineTable || node.Value().Child() == nil {
		return s.place(key, nil, node)
	}
	// The entries of one long inline table become dotted keys.
	prefix := fmt.Appendf(nil, "%s.", s.parser.Raw(written))
	for entries := node.Value().Children(); entries.Next(); {
		entry, _ := keyOf(key, entries.Node())
		if err := s.place(entry, prefix, entries.Node()); err != nil {
			return err
		}
	}
	return nil
}

func definedTwice(line int, key string) error {
	return fmt.Errorf("line %d: key %s is already defined", line, key)
}

// place adds a key and its value to their batch.
func (s *splitter) place(key []string, prefix []byte, node *unstable.Node) error {
	line := s.line(node.Raw)
	b, err := s.batchFor(key, line, countKeys(node))
	if err == nil {
		b.add(line, prefix, s.parser.Raw(node.Raw))
	}
	return err
}

// batchFor returns the batch of a key's entry, which then ends under the present header.
func (s *splitter) batchFor(key []string, line, keys int) (*batch, error) {
	entry := [2]string{strings.ToLower(key[0])} // as the decoder finds a field in any case
	copy(entry[1:], key[1:])
	b := s.batchOf[entry]
	if b == nil {
		if len(s.batchOf)%s.entriesPerBatch == 0 {
			s.batches = append(s.batches, new(batch))
		}
		b = s.batches[len(s.batches)-1]
		s.batchOf[entry] = b
	}
	if b.keys += keys; b.keys > maxKeys {
		return nil, fmt.Errorf("line %d: %q has too many settings", line, strings.Join(key[:min(len(key), len(entry))], "."))
	}
	if b.header != s.headerLine {
		b.header = s.headerLine
		b.add(s.headerLine, s.headerText)
	}
	return b, nil
}

// countKeys counts the parts of all the keys in and under a node.
func countKeys(node *unstable.Node) (count int) {
	if node.Kind == unstable.Key {
		return 1
	}
	for children := node.Children(); children.Next(); {
		count += countKeys(children.Node())
	}
	return count
}
