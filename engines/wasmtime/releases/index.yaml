schema: 1
repository: https://github.com/bytecodealliance/wasmtime
commits:
  48.0.11: 4a166e807614dfd4fd21a7deff9b53983e1b7651
  50.0.5: 94edd127436184ea11bcbb0173830481ef2b9813
  51.0.2: 64d947f7a7e9d4f7e57514242653738f63d19dce
