name: tiny
version: 1.10
source:
  folder: upstream
cmake:
  targets: [tiny-cli]
  options:
    TINY_LOUD: OFF
contract:
  lib/libtiny.so: [tiny_answer]
smoke:
  answers:
    run: ["{bundle}/bin/tiny-cli"]
    expect: "^answer \\d+$"
