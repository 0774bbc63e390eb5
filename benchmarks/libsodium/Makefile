LIBRARY := libsodium-stable/src/libsodium
SOURCES := driver.c $(wildcard $(addprefix $(LIBRARY)/,*/*.c */*/*.c */*/*/*.c))
# With no other settings, it builds its portable C.
CPPFLAGS += -isystem $(LIBRARY)/include -I$(LIBRARY)/include/sodium -DCONFIGURED=1 -DNATIVE_LITTLE_ENDIAN -D_GNU_SOURCE

include ../common/module.mk

print-cppflags: libsodium-stable

libsodium-stable:
	tar -xzf upstream/LATEST.tar.gz
	cp $@/builds/msvc/version.h $(LIBRARY)/include/sodium
