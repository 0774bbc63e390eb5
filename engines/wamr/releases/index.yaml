schema: 1
repository: https://github.com/bytecodealliance/wasm-micro-runtime
