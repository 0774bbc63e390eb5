schema: 1
repository: https://github.com/bytecodealliance/wasmtime
commits:
  48.0.11: 4a166e807614dfd4fd21a7deff9b53983e1b7651
  49.0.7: 886e27a66092807b6dfa3b1159e49c3aea37eb87
  51.0.2: 64d947f7a7e9d4f7e57514242653738f63d19dce
