schema: 1
repository: https://github.com/wasm3/wasm3
