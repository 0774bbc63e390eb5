LIBRARY := upstream/snappy
SOURCES := driver.cpp $(patsubst %,$(LIBRARY)/%.cc,snappy snappy-sinksource snappy-stubs-internal)
CPPFLAGS += -I. -I$(LIBRARY) -DHAVE_BUILTIN_CTZ -DHAVE_BUILTIN_EXPECT

include ../common/module.mk

$(OBJECTS) print-cppflags: snappy-stubs-public.h

snappy-stubs-public.h: $(LIBRARY)/snappy-stubs-public.h.in
	sed -e 's/$${HAVE_SYS_UIO_H_01}/1/' -e 's/$${PROJECT_VERSION_[A-Z]*}/0/' $< >$@
