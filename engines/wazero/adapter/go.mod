module etalon/wazero

go 1.27

require (
	github.com/tetratelabs/wazero v1.12.0
	golang.org/x/sys v0.44.0 // indirect
)

// The recipe's layers hold both.
replace (
	github.com/tetratelabs/wazero => /usr/share/gocode/src/github.com/tetratelabs/wazero
	golang.org/x/sys => /usr/share/gocode/src/golang.org/x/sys
)
