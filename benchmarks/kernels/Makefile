CPPFLAGS += -I../common

.PHONY: all print-cppflags
all: $(patsubst %.c,$(OUT)/%.wasm,$(wildcard *.c))

$(OUT)/%.wasm: %.c
	$(CC) $(CFLAGS) $(CPPFLAGS) $< -lm -Wl,--strip-debug -o $@

# For clang-tidy.
print-cppflags:
	@echo $(CPPFLAGS)
