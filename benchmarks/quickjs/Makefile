LIBRARY := upstream/quickjs
SOURCES := driver.c $(patsubst %,$(LIBRARY)/%.c,dtoa libregexp libunicode quickjs)
CPPFLAGS += -isystem $(LIBRARY) -D_GNU_SOURCE -D_WASI_EMULATED_SIGNAL

include ../common/module.mk
