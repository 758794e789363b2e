# Everything Parka is built and checked with. `make` installs it outside the checkout.
name: parka
channels:
  - conda-forge
dependencies:
  # Compiling
  - gxx_linux-64=14
  - cmake=4
  - ninja
  - ccache
  - mold
  # Libraries
  - libabseil
  - libarrow=25
  - libarrow-compute=25
  - libparquet=25
  - libduckdb=1.5.1
  - libedit
  - cli11=2.7
  - croaring
  - nlohmann_json=3.12
  - openssl=3
  - simdjson=4
  - xxhash=0.8
  - zlib
  # Tests and checks
  - clang-tools=22
  - gtest=1.18
  - maven
  - mypy
  - openjdk=17
  - pip
  - pyarrow=25
  - pytest
  - python=3.12
  - ruff
