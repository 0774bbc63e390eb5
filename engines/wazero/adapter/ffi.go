package main

/*
#include <stdlib.h>

#include "runtime.h"

struct Runtime {
	uintptr_t handle;
	char *tier;
};

// These give the exports below the `const` that runtime.h declares.
typedef const char ConstChar;
typedef const EtalonTimer ConstTimer;
typedef const Guest ConstGuest;

static inline void start_timer(const EtalonTimer *timer) { timer->start(timer->opaque); }
static inline void end_timer(const EtalonTimer *timer) { timer->end(timer->opaque); }
*/
import "C"

import (
	"fmt"
	"os"
	"runtime/cgo"
	"unsafe"
)

func timerOf(hostTimer *C.ConstTimer) timer {
	return timer{
		start: func() { C.start_timer(hostTimer) },
		end:   func() { C.end_timer(hostTimer) },
	}
}

func engineOf(runtime *C.Runtime) *engine {
	return cgo.Handle(runtime.handle).Value().(*engine)
}

func succeeded(what string, err error) C.bool {
	if err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", what, err)
	}
	return err == nil
}

//export runtime_create
func runtime_create(flags *C.ConstChar, execution *C.ConstTimer) *C.Runtime {
	created, err := newEngine(C.GoString(flags), timerOf(execution))
	if !succeeded("cannot start", err) {
		return nil
	}
	runtime := (*C.Runtime)(C.malloc(C.sizeof_Runtime))
	runtime.handle = C.uintptr_t(cgo.NewHandle(created))
	runtime.tier = C.CString(created.tier)
	return runtime
}

//export wasm_bench_tier
func wasm_bench_tier(state unsafe.Pointer) *C.ConstChar {
	return C.runtime_of(state).tier
}

//export runtime_compile
func runtime_compile(runtime *C.Runtime, bytes *C.uint8_t, length C.size_t, timer *C.ConstTimer) C.bool {
	binary := unsafe.Slice((*byte)(bytes), length)
	return succeeded("cannot compile the benchmark", engineOf(runtime).compile(binary, timerOf(timer)))
}

//export runtime_instantiate
func runtime_instantiate(runtime *C.Runtime, given *C.ConstGuest, timer *C.ConstTimer) C.bool {
	guest := guest{workingDir: C.GoString(given.working_dir), variable: C.GoString(given.variable)}
	for index, descriptor := range given.streams {
		guest.streams[index] = stream(descriptor)
	}
	return succeeded("cannot instantiate the benchmark", engineOf(runtime).instantiate(guest, timerOf(timer)))
}

//export runtime_execute
func runtime_execute(runtime *C.Runtime, status *C.uint32_t) C.bool {
	code, err := engineOf(runtime).execute()
	*status = C.uint32_t(code)
	return succeeded("the guest trapped", err)
}

//export runtime_drop_instance
func runtime_drop_instance(runtime *C.Runtime) {
	engineOf(runtime).dropInstance()
}

//export runtime_free
func runtime_free(runtime *C.Runtime) {
	engineOf(runtime).close()
	cgo.Handle(runtime.handle).Delete()
	C.free(unsafe.Pointer(runtime.tier))
	C.free(unsafe.Pointer(runtime))
}

func main() {}
