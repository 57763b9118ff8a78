package config

import (
	"iter"
	"reflect"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"
)

// fields yields every section and key that a file can hold, with its default.
func fields() iter.Seq2[string, reflect.Value] {
	return func(yield func(string, reflect.Value) bool) {
		walk("", reflect.ValueOf(Default()), yield)
	}
}

func walk(section string, table reflect.Value, yield func(string, reflect.Value) bool) bool {
	for field, value := range table.Fields() {
		key := joinKey(section, strings.TrimSuffix(field.Tag.Get("toml"), ",omitempty"))
		if !yield(key, value) || isTable(field.Type) && !walk(key, value, yield) {
			return false
		}
	}
	return true
}

func isTable(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && t != reflect.TypeFor[Duration]()
}

func typeOf(key string) (reflect.Type, bool) {
	for known, value := range fields() {
		if known == key {
			return value.Type(), true
		}
	}
	return nil, false
}

func joinKey(section, name string) string {
	return strings.TrimPrefix(section+"."+name, ".")
}

func splitKey(key string) (section, name string) {
	dot := strings.LastIndexByte(key, '.')
	return key[:max(dot, 0)], key[dot+1:]
}

// place is where a file has a section or a key.
type place struct {
	key  string // whole, and in lower case
	line int
}

// maxKeys is several times as many keys as there are. Explaining more would be slow.
const maxKeys = 500

// locate lists the sections and keys in text, up to its first syntax error or
// just past maxKeys.
func locate(text []byte) (places []place) {
	var parser unstable.Parser
	parser.Reset(text)

	var note func(section string, node *unstable.Node) string
	note = func(section string, node *unstable.Node) string {
		found := place{key: section}
		for parts := node.Key(); parts.Next(); {
			found.key = joinKey(found.key, strings.ToLower(string(parts.Node().Data)))
			found.line = parser.Shape(parts.Node().Raw).Start.Line
		}
		places = append(places, found)
		if node.Kind == unstable.KeyValue && node.Value().Kind == unstable.InlineTable {
			for inner := node.Value().Children(); len(places) <= maxKeys && inner.Next(); {
				note(found.key, inner.Node())
			}
		}
		return found.key
	}
	for section := ""; len(places) <= maxKeys && parser.NextExpression(); {
		if node := parser.Expression(); node.Kind == unstable.KeyValue {
			note(section, node)
		} else {
			section = note("", node)
		}
	}
	return places
}
