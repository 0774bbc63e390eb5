# For `wasm3@COMMIT`, the commit's files lie beside these, and are built in place of the release.
COMMIT_FILES := $(filter-out Makefile adapter.c engine.yaml releases upstream,$(wildcard *))
CORE := $(if $(COMMIT_FILES),source,upstream/wasm3/source)

# Its own WASI has no environment or file sizes, and hands guests the host's descriptors.
SOURCES := $(filter-out $(CORE)/m3_api_%,$(sort $(wildcard $(CORE)/m3_*.c))) adapter.c ../common/session.c ../common/wasi.c
CPPFLAGS += -isystem $(CORE) -I../common -D_GNU_SOURCE -DNDEBUG
# Go nests a block for each place that a function can resume at, which passes the usual 1,000.
CPPFLAGS += -Dd_m3ValCtrlDepth=4000
CFLAGS += -O3 -fomit-frame-pointer -fno-stack-protector -fvisibility=hidden

$(OUT)/libengine.so: $(SOURCES:.c=.o)
	$(CC) $(CFLAGS) $(LDFLAGS) -shared -Wl,-z,defs,-Bsymbolic $^ -lm -o $@

.PHONY: print-cppflags
print-cppflags:
	@echo $(CPPFLAGS)
