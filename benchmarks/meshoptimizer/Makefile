LIBRARY := upstream/vendor/src
PARTS := allocator indexcodec indexgenerator overdrawoptimizer simplifier vcacheoptimizer \
	vertexcodec vfetchoptimizer
SOURCES := driver.cpp $(PARTS:%=$(LIBRARY)/%.cpp)
CPPFLAGS += -I$(LIBRARY)

include ../common/module.mk
