LIBRARY := upstream/vendor
SOURCES := $(wildcard $(patsubst %,$(LIBRARY)/%/*.c,sharpyuv src/dec src/dsp src/enc src/utils))
# Without the files for particular processors, native code is compiled from the same C as Wasm.
UNUSED := $(foreach unit,avx2 mips32 mips_dsp_r2 msa neon sse2 sse41,%_$(unit).c)
SOURCES := driver.c $(filter-out $(UNUSED),$(SOURCES))
CPPFLAGS += -I. -I$(LIBRARY) -DHAVE_CONFIG_H

include ../common/module.mk

$(OBJECTS) print-cppflags: src/webp/config.h

src/webp/config.h:
	mkdir -p $(@D) && touch $@
