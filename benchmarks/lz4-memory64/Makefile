# There is no C library for wasm64, and LZ4 can do without one.
LIBRARY := upstream/liblz4/lib
CPPFLAGS += -isystem $(LIBRARY) -DNDEBUG -DLZ4_FREESTANDING=1 -DLZ4HC_HEAPMODE=0 \
	$(foreach name,memcpy memmove memset,-DLZ4_$(name)=__builtin_$(name))

$(OUT)/benchmark.wasm: driver.c $(LIBRARY)/lz4.c $(LIBRARY)/lz4hc.c
	$(CC) $(CFLAGS) $(CPPFLAGS) --target=wasm64-unknown-unknown -mbulk-memory -ffreestanding -nostdlib $^ \
		-Wl,--no-entry,--strip-debug,-z,stack-size=1048576 -o $@

.PHONY: print-cppflags
print-cppflags:
	@echo $(CPPFLAGS)
