// Decodes JSON records, and has gojq group and summarise them.
package main

import (
	"bytes"
	"encoding/json"
	"errors"

	"github.com/itchyny/gojq"
)

const program = `{
  kinds: (group_by(.kind) | map({key: .[0].kind, value: (map(.author.score) | add)}) | from_entries),
  tags: (reduce .[].tags[] as $tag ({}; .[$tag] += 1) | to_entries | sort_by(-.value, .key) | .[:20]),
  longest: (map({id, words: (.text | ascii_downcase | split(" ") | unique | length)}) | max_by(.words)),
  authors: (map(select(.author.score > 100) | .author.name) | unique | join(","))
}`

func main() {
	lines := bytes.TrimSpace(readWorkload())
	document := []byte("[" + string(bytes.ReplaceAll(lines, []byte("\n"), []byte(","))) + "]")
	measure(func() ([]byte, error) { return summarise(document) })
}

func summarise(document []byte) ([]byte, error) {
	var records any
	if err := json.Unmarshal(document, &records); err != nil {
		return nil, err
	}
	query, err := gojq.Parse(program)
	if err != nil {
		return nil, err
	}
	result, hasResult := query.Run(records).Next()
	if !hasResult {
		return nil, errors.New("the query gave no result")
	}
	if err, isError := result.(error); isError {
		return nil, err
	}
	return gojq.Marshal(result)
}
