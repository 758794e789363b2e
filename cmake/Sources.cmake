# Gives `target` the C++ files in these folders, and in none below them. A new file needs no entry.
#
# Most of a file's compile time goes to the headers and templates of Arrow, Abseil and the standard
# library. So with CMAKE_UNITY_BUILD, each folder is compiled a few files at a time. The files of
# one folder must therefore not share a name in their anonymous namespaces.
function(parka_add_folders target)
  set(files_per_unit 10)
  foreach(folder ${ARGN})
    file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cc)
    target_sources(${target} PRIVATE ${sources})
    list(LENGTH sources count)
    math(EXPR units "(${count} + ${files_per_unit} - 1) / ${files_per_unit}")
    string(REPLACE "." "top" name ${folder})
    string(MAKE_C_IDENTIFIER ${name} name)
    set(index 0)
    foreach(source ${sources})
      math(EXPR unit "${index} * ${units} / ${count}")
      set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${name}_${unit})
      math(EXPR index "${index} + 1")
    endforeach()
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP UNITY_BUILD_RELOCATABLE ON)
endfunction()

# The target parka_NAME: a shared library that only Parka's own binaries of this version load.
function(parka_add_private_library name)
  add_library(parka_${name} SHARED)
  set_target_properties(parka_${name} PROPERTIES
    OUTPUT_NAME parka_${name}-${PROJECT_VERSION}
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
    DEFINE_SYMBOL "")
  target_link_options(parka_${name} PRIVATE LINKER:--no-undefined,-Bsymbolic-functions
    LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/private_exports.map)
  set_property(GLOBAL APPEND PROPERTY PARKA_PRIVATE_LIBRARIES parka_${name})
endfunction()

# A module of these folders: see src/common/module.h.
function(parka_add_module name)
  parka_add_private_library(${name})
  parka_add_folders(parka_${name} ${ARGN})
  target_link_libraries(parka_${name} PUBLIC parka_base)
endfunction()
