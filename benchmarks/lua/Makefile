LIBRARY := upstream/lua-5.4.9
# WASI has no processes, temporary files or shared libraries.
UNUSED := $(patsubst %,$(LIBRARY)/%.c,lcorolib ldblib linit liolib loadlib loslib)
SOURCES := driver.c $(filter-out $(UNUSED),$(wildcard $(LIBRARY)/*.c))
CPPFLAGS += -I. -I$(LIBRARY) -include settings.h

include ../common/module.mk
