LIBRARY := upstream/bzip2-1.0.8
SOURCES := driver.c $(patsubst %,$(LIBRARY)/%.c,blocksort bzlib compress crctable decompress huffman randtable)
CPPFLAGS += -I$(LIBRARY) -DBZ_NO_STDIO

include ../common/module.mk
