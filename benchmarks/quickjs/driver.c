// Compiles program.js, and calls its function `report` with the workload.
#include <bench.h>
#include <quickjs.h>

#include "driver.h"

static JSValue check(JSContext *context, JSValue value) {
    if (JS_IsException(value)) {
        fail("program.js failed: %s", JS_ToCString(context, JS_GetException(context)));
    }
    return value;
}

int main(void) {
    Input program = read_file("program.js");
    Input input = read_workload();

    bench_start();
    JSContext *context = JS_NewContext(JS_NewRuntime());
    check(context,
          JS_Eval(context, program.bytes, program.size, "program.js", JS_EVAL_TYPE_GLOBAL));
    JSValue report = JS_GetPropertyStr(context, JS_GetGlobalObject(context), "report");
    JSValue text = JS_NewStringLen(context, input.bytes, input.size);
    JSValue result = check(context, JS_Call(context, report, JS_UNDEFINED, 1, &text));
    bench_end();

    puts(JS_ToCString(context, result));
    free(input.bytes);
    free(program.bytes);
    return EXIT_SUCCESS;
}
