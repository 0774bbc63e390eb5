LIBRARY := upstream/opus
include $(patsubst %,$(LIBRARY)/%_sources.mk,celt opus silk)
SOURCES := driver.c $(addprefix $(LIBRARY)/,$(CELT_SOURCES) $(OPUS_SOURCES) $(SILK_SOURCES) $(SILK_SOURCES_FIXED))
CPPFLAGS += $(addprefix -I$(LIBRARY)/,. celt include silk silk/fixed) \
	-DOPUS_BUILD -DFIXED_POINT -DDISABLE_FLOAT_API -DVAR_ARRAYS

include ../common/module.mk
