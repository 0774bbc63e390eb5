CORE := upstream/wasm3/source
SOURCES := driver.c $(filter-out $(CORE)/m3_api_%,$(wildcard $(CORE)/m3_*.c))
CPPFLAGS += -isystem $(CORE)

include ../common/module.mk
