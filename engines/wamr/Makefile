# WAMR's own build needs CMake, which the image lacks. These are its settings for the fast
# interpreter with WASI. SIMD would need SIMDe.

# For `wamr@COMMIT`, the commit's files lie beside these, and are built in place of the release.
COMMIT_FILES := $(filter-out Makefile adapter.c engine.yaml releases upstream,$(wildcard *))
CORE := $(if $(COMMIT_FILES),core,upstream/wasm-micro-runtime/core)
WASI := iwasm/libraries/libc-wasi

MACHINE := $(shell uname -m)
ifeq ($(MACHINE),aarch64)
TARGET := AARCH64
TRAMPOLINE := invokeNative_aarch64.s
else
TARGET := X86_64
TRAMPOLINE := invokeNative_em64.s
endif

FOLDERS := iwasm/common $(WASI) $(WASI)/sandboxed-system-primitives/src shared/mem-alloc shared/mem-alloc/ems \
	shared/platform/common/libc-util shared/platform/common/posix shared/platform/linux shared/utils
HEADERS := . iwasm/include iwasm/interpreter $(WASI)/sandboxed-system-primitives/include shared/platform/include
INTERPRETER := $(patsubst %,$(CORE)/iwasm/interpreter/%.c,wasm_interp_fast wasm_loader wasm_runtime)
SOURCES := $(INTERPRETER) $(sort $(wildcard $(FOLDERS:%=$(CORE)/%/*.c))) adapter.c ../common/session.c
OBJECTS := $(SOURCES:.c=.o) $(CORE)/iwasm/common/arch/$(TRAMPOLINE:.s=.o)

FEATURES := BULK_MEMORY BULK_MEMORY_OPT CALL_INDIRECT_OVERLONG EXTENDED_CONST_EXPR FAST_INTERP INTERP LIBC_WASI \
	MODULE_INST_CONTEXT REF_TYPES TAIL_CALL
CPPFLAGS += $(patsubst %,-I$(CORE)/%,$(FOLDERS) $(HEADERS)) $(FEATURES:%=-DWASM_ENABLE_%=1) -DBUILD_TARGET_$(TARGET) \
	-DBH_PLATFORM_LINUX -DBH_MALLOC=wasm_runtime_malloc -DBH_FREE=wasm_runtime_free -DWASM_HAVE_MREMAP=1 \
	-D_GNU_SOURCE -DNDEBUG -I../common
CFLAGS += -O3 -fvisibility=hidden

# WAMR's signal handlers outlive every state, so the library must never be unloaded.
$(OUT)/libengine.so: $(OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) -shared -Wl,-z,defs,-z,nodelete,-Bsymbolic $^ -lm -o $@

%.o: %.s
	$(CC) -c $< -o $@

.PHONY: print-cppflags
print-cppflags:
	@echo $(CPPFLAGS)
