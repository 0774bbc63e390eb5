// Parses Go source that has lost its indentation, and prints it as gofmt does.
package main

import "go/format"

func main() {
	source := readWorkload()
	measure(func() ([]byte, error) { return format.Source(source) })
}
