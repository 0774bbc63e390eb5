// wazero as an Etalon engine, for WASI 0.1 modules.
package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"runtime"
	"strings"
	"syscall"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"
	"github.com/tetratelabs/wazero/imports/wasi_snapshot_preview1"
	"github.com/tetratelabs/wazero/sys"
)

const features = api.CoreFeaturesV2 | experimental.CoreFeaturesThreads |
	experimental.CoreFeaturesTailCall | experimental.CoreFeaturesExtendedConst |
	experimental.CoreFeaturesExceptionHandling | experimental.CoreFeaturesTypedFunctionReferences

var background = context.Background()

type timer struct{ start, end func() }

type guest struct {
	workingDir string
	streams    [3]stream
	variable   string
}

// A stream is a descriptor that someone else closes.
type stream int

func (s stream) Read(bytes []byte) (int, error) {
	count, err := syscall.Read(int(s), bytes)
	if count == 0 && len(bytes) > 0 {
		return 0, io.EOF
	}
	return max(count, 0), err
}

func (s stream) Write(bytes []byte) (int, error) {
	count, err := syscall.Write(int(s), bytes)
	return max(count, 0), err
}

type engine struct {
	tier     string
	runtime  wazero.Runtime
	module   wazero.CompiledModule
	instance api.Module
}

func newEngine(flags string, execution timer) (*engine, error) {
	tier, config := "compiler", wazero.NewRuntimeConfigCompiler()
	switch flags {
	case "", "--tier=compiler":
	case "--tier=interpreter":
		tier, config = "interpreter", wazero.NewRuntimeConfigInterpreter()
	default:
		return nil, fmt.Errorf("invalid flags `%s`; give --tier=compiler or --tier=interpreter", flags)
	}
	e := &engine{tier: tier, runtime: wazero.NewRuntimeWithConfig(background, config.WithCoreFeatures(features))}
	markers := e.runtime.NewHostModuleBuilder("bench")
	for name, mark := range map[string]func(){"start": execution.start, "end": execution.end} {
		call := api.GoFunc(func(context.Context, []uint64) { mark() })
		markers.NewFunctionBuilder().WithGoFunction(call, nil, nil).Export(name)
	}
	if _, err := markers.Instantiate(background); err != nil {
		return nil, err
	}
	_, err := wasi_snapshot_preview1.Instantiate(background, e.runtime)
	return e, err
}

// Each phase ends by collecting its garbage, which the next would otherwise pay for.
func (e *engine) compile(binary []byte, timer timer) (err error) {
	defer runtime.GC()
	timer.start()
	e.module, err = e.runtime.CompileModule(background, binary)
	timer.end()
	return err
}

func (e *engine) instantiate(guest guest, timer timer) (err error) {
	// By default wazero calls `_start` at once, and its clocks and random numbers are fakes.
	config := wazero.NewModuleConfig().WithName("").WithStartFunctions().WithArgs("benchmark").
		WithSysWalltime().WithSysNanotime().WithSysNanosleep().WithRandSource(rand.Reader).
		WithStdin(guest.streams[0]).WithStdout(guest.streams[1]).WithStderr(guest.streams[2]).
		WithFSConfig(wazero.NewFSConfig().WithDirMount(guest.workingDir, "."))
	if name, value, found := strings.Cut(guest.variable, "="); found {
		config = config.WithEnv(name, value)
	}
	timer.start()
	instance, err := e.runtime.InstantiateModule(background, e.module, config)
	timer.end()
	if err == nil {
		e.instance = instance
	}
	return err
}

func (e *engine) execute() (status uint32, err error) {
	start := e.instance.ExportedFunction("_start")
	if start == nil {
		return 0, errors.New("it exports no `_start` function")
	}
	_, err = start.Call(background)
	if exit, found := errors.AsType[*sys.ExitError](err); found {
		return exit.ExitCode(), nil
	}
	return 0, err
}

func (e *engine) dropInstance() {
	if e.instance != nil {
		e.instance.Close(background)
		e.instance = nil
	}
	runtime.GC()
}

func (e *engine) close() {
	e.runtime.Close(background)
	runtime.GC()
}
