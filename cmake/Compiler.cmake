set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")

# No more compilers than there are cores, and 3 GB for each, which the largest unit needs.
cmake_host_system_information(RESULT cores QUERY NUMBER_OF_LOGICAL_CORES)
cmake_host_system_information(RESULT megabytes QUERY TOTAL_PHYSICAL_MEMORY)
math(EXPR compilers "${megabytes} / 3000")
if(compilers GREATER cores)
  set(compilers ${cores})
elseif(compilers EQUAL 0)
  set(compilers 1)
endif()
set_property(GLOBAL APPEND PROPERTY JOB_POOLS compile=${compilers})
set(CMAKE_JOB_POOL_COMPILE compile)

add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -fno-semantic-interposition)
# Abseil's containers must keep the layout that its library was built with, in every kind of build.
add_compile_definitions(NDEBUG_SANITIZER)
# By default GCC collects its garbage from 128 MB on, which costs a large unit a tenth of its time.
if(CMAKE_UNITY_BUILD)
  add_compile_options($<$<CXX_COMPILER_ID:GNU>:--param=ggc-min-heapsize=1500000>)
endif()
add_link_options(LINKER:--as-needed)

if(PARKA_SANITIZE)
  set(CMAKE_CXX_FLAGS_RELEASE "-O1 -g1 -DNDEBUG")
  # The vptr check needs type information that the prebuilt libraries don't all export.
  add_compile_options(-fsanitize=${PARKA_SANITIZE} -fno-sanitize=vptr -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  # Checks indexes into the standard containers.
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=${PARKA_SANITIZE})
endif()

# GCC takes every file of a unity build for a header, where this warning would be of use.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
