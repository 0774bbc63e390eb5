// Usage: shell [V8_FLAG]... SCRIPT
// Gives a script what SpiderMonkey's shell gives shim.js.
#include <libplatform/libplatform.h>
#include <sched.h>
#include <v8.h>

#include <chrono>
#include <cstring>
#include <fstream>
#include <iostream>
#include <iterator>
#include <string>

namespace {

using Call = const v8::FunctionCallbackInfo<v8::Value> &;

std::string contents(const char *path) {
    std::ifstream file(path, std::ios::binary);
    return {std::istreambuf_iterator<char>(file), {}};
}

v8::Local<v8::String> text(v8::Isolate *isolate, const std::string &bytes) {
    return v8::String::NewFromUtf8(isolate, bytes.c_str()).ToLocalChecked();
}

void print(Call call) {
    std::cout << *v8::String::Utf8Value(call.GetIsolate(), call[0]) << std::endl;
}

void read_line(Call call) {
    if (std::string line; std::getline(std::cin, line)) {
        call.GetReturnValue().Set(text(call.GetIsolate(), line));
    }
}

void read_file(Call call) {
    std::string bytes = contents(*v8::String::Utf8Value(call.GetIsolate(), call[0]));
    auto buffer = v8::ArrayBuffer::New(call.GetIsolate(), bytes.size());
    bytes.copy(static_cast<char *>(buffer->Data()), bytes.size());
    call.GetReturnValue().Set(v8::Uint8Array::New(buffer, 0, bytes.size()));
}

void now(Call call) {
    static const auto first = std::chrono::steady_clock::now();
    std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - first;
    call.GetReturnValue().Set(time.count());
}

// Left alone, V8 would start a thread for each of the machine's CPUs, even when pinned to one.
int allowed_cpus() {
    cpu_set_t cpus;
    return sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? CPU_COUNT(&cpus) : 1;
}

bool run(v8::Isolate *isolate, const char *path) {
    v8::Isolate::Scope isolate_scope(isolate);
    v8::HandleScope handle_scope(isolate);
    auto performance = v8::ObjectTemplate::New(isolate);
    performance->Set(isolate, "now", v8::FunctionTemplate::New(isolate, now));
    auto global = v8::ObjectTemplate::New(isolate);
    global->Set(isolate, "performance", performance);
    global->Set(isolate, "print", v8::FunctionTemplate::New(isolate, print));
    global->Set(isolate, "read", v8::FunctionTemplate::New(isolate, read_file));
    global->Set(isolate, "readline", v8::FunctionTemplate::New(isolate, read_line));
    auto context = v8::Context::New(isolate, nullptr, global);
    v8::Context::Scope context_scope(context);
    v8::Local<v8::Script> script;
    return v8::Script::Compile(context, text(isolate, contents(path))).ToLocal(&script) &&
           !script->Run(context).IsEmpty();
}

} // namespace

int main(int count, char **words) {
    if (count == 2 && std::strcmp(words[1], "--version") == 0) {
        std::cout << v8::V8::GetVersion() << std::endl;
        return 0;
    }
    std::ios::sync_with_stdio(false);
    v8::V8::SetFlagsFromString("--expose-gc");
    v8::V8::SetFlagsFromCommandLine(&count, words, true);
    if (count != 2) {
        std::cerr << "this V8 does not know one of its flags; mend tiers.c" << std::endl;
        return 2;
    }
    auto platform = v8::platform::NewDefaultPlatform(allowed_cpus());
    v8::V8::InitializePlatform(platform.get());
    // Without this, the code checks the bounds of each access, which no browser's does.
    if (!v8::V8::EnableWebAssemblyTrapHandler(true)) {
        std::cerr << "cannot install V8's trap handler" << std::endl;
        return 2;
    }
    v8::V8::Initialize();
    v8::Isolate::CreateParams parameters;
    parameters.array_buffer_allocator = v8::ArrayBuffer::Allocator::NewDefaultAllocator();
    std::_Exit(run(v8::Isolate::New(parameters), words[1]) ? 0 : 1);
}
