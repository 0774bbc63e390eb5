LIBRARY := upstream/zstd/lib
SOURCES := driver.c $(wildcard $(LIBRARY)/common/*.c $(LIBRARY)/compress/*.c $(LIBRARY)/decompress/*.c)
CPPFLAGS += -I$(LIBRARY)

include ../common/module.mk
