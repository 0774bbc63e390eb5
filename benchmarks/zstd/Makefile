LIBRARY := upstream/zstd/lib
SOURCES := driver.c $(wildcard $(LIBRARY)/common/*.c $(LIBRARY)/compress/*.c $(LIBRARY)/decompress/*.c)
# Its assembly has no counterpart in Wasm.
CPPFLAGS += -I$(LIBRARY) -DZSTD_DISABLE_ASM

include ../common/module.mk
