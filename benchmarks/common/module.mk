# Links C and C++ files into $(OUT)/benchmark.wasm. The including Makefile sets
# SOURCES, and adds to CPPFLAGS what they need.

CPPFLAGS += -I../common -DNDEBUG
# Link order decides the output, so it must not follow the file system's order.
OBJECTS := $(addsuffix .o,$(sort $(SOURCES)))
LINKER := $(if $(filter %.cpp %.cc,$(SOURCES)),$(CXX) $(CXXFLAGS),$(CC) $(CFLAGS))

# Function names stay, for profiles and traps. The stack gets the same megabyte
# as Rust's, since the linker's default is too small for real programs.
$(OUT)/benchmark.wasm: $(OBJECTS)
	$(LINKER) $^ -Wl,--strip-debug,-z,stack-size=1048576 -o $@

%.c.o: %.c
	$(CC) $(CFLAGS) $(CPPFLAGS) -c $< -o $@

%.cpp.o: %.cpp
	$(CXX) $(CXXFLAGS) $(CPPFLAGS) -c $< -o $@

%.cc.o: %.cc
	$(CXX) $(CXXFLAGS) $(CPPFLAGS) -c $< -o $@

# For clang-tidy.
.PHONY: print-cppflags
print-cppflags:
	@echo $(CPPFLAGS)
