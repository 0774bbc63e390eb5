// Hides wasi-libc's header, which needs the exception-handling proposal. See settings.h.
