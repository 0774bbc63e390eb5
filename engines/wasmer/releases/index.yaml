schema: 1
repository: https://github.com/wasmerio/wasmer
commits:
  7.4.2: 7a48a071c7682a409d148cf37dc8da58322a123d
