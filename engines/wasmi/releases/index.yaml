schema: 1
repository: https://github.com/wasmi-labs/wasmi
commits:
  1.1.0: 8273dfb09d493971b7bb12fe614d740cdc857175
  2.0.6: 73043945031ca07ab283bcad9d0d45c0c01cb4c7
