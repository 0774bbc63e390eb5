schema: 1
repository: https://github.com/tetratelabs/wazero
