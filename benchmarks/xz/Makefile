LIBRARY := upstream/xz/src/liblzma
FOLDERS := api check common delta lz lzma rangecoder simple
UNUSED := %_mt.c %_small.c %_tablegen.c %_gen.c $(LIBRARY)/common/hardware_% %/outqueue.c
SOURCES := driver.c $(filter-out $(UNUSED),$(wildcard $(FOLDERS:%=$(LIBRARY)/%/*.c)))
CPPFLAGS += -DHAVE_CONFIG_H -Iupstream -Iupstream/xz/src/common $(FOLDERS:%=-I$(LIBRARY)/%)

include ../common/module.mk
