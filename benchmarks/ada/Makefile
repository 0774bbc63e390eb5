SOURCES := driver.cpp upstream/deps/ada.cpp
CXXFLAGS += -std=c++20
CPPFLAGS += -Iupstream/deps -DADA_INCLUDE_URL_PATTERN=0

include ../common/module.mk
