SOURCES := driver.c upstream/sqlite3/sqlite3.c
# Temporary tables stay in memory, so that the guest writes no files.
CPPFLAGS += -Iupstream/sqlite3 -DSQLITE_TEMP_STORE=3 -DSQLITE_THREADSAFE=0

include ../common/module.mk
