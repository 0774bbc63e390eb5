// What every Go driver needs: its input, the markers and a way to fail.

package main

import (
	"fmt"
	"hash/fnv"
	"io"
	"os"
	"runtime"
)

//go:wasmimport bench start
func benchStart()

//go:wasmimport bench end
func benchEnd()

//go:wasmimport wasi_snapshot_preview1 path_open
func pathOpen(folder, lookup uint32, path string, flags uint32, rights, inherited uint64, fileFlags uint32, file *uint32) (errno uint32)

// Go's own os.Open finds nothing in a folder that is preopened as ".". Runtimes number their folders
// differently, so this tries the first few.
func open(path string) (*os.File, error) {
	const rightToRead = 2
	var file uint32
	for folder := uint32(3); folder < 8; folder++ {
		if pathOpen(folder, 0, path, 0, rightToRead, 0, 0, &file) == 0 {
			return os.NewFile(uintptr(file), path), nil
		}
	}
	return nil, fmt.Errorf("cannot open %s; run in the folder that holds benchmark.wasm", path)
}

func check(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func readWorkload() []byte {
	path := "default.input"
	if _, isSmall := os.LookupEnv("WASM_BENCH_USE_SMALL_WORKLOAD"); isSmall {
		path = "small.input"
	}
	file, err := open(path)
	check(err)
	defer file.Close()
	bytes, err := io.ReadAll(file)
	check(err)
	return bytes
}

// measure runs work as the measured region, and prints the size and checksum of its result.
func measure(work func() ([]byte, error)) {
	// A collection that the start has made due would otherwise fall in the region.
	runtime.GC()
	benchStart()
	result, err := work()
	benchEnd()
	check(err)
	sum := fnv.New64a()
	sum.Write(result)
	fmt.Printf("%d bytes, checksum %016x\n", len(result), sum.Sum64())
}
