# Gives `target` the C++ files in these folders, and in none below them. A new file needs no entry.
#
# Most of a file's compile time goes to the headers and templates of Arrow, Abseil and the standard
# library. So with CMAKE_UNITY_BUILD, the files of one call are compiled as one unit, and must not
# share a name in their anonymous namespaces.
#
# COLD is for code where a run spends little of its time: it parses statements, or waits for a
# service. A release optimizes it less, which takes a third off its compile time.
function(parka_add_folders target)
  cmake_parse_arguments(PARSE_ARGV 1 arg COLD "" "")
  set(folders ${arg_UNPARSED_ARGUMENTS})
  list(TRANSFORM folders APPEND /*.cc OUTPUT_VARIABLE patterns)
  file(GLOB sources CONFIGURE_DEPENDS ${patterns})
  if(CMAKE_UNITY_BUILD)
    # CMake's own unity files can't have options of their own.
    set(name ${target} ${folders})
    list(REMOVE_ITEM name .)
    string(MAKE_C_IDENTIFIER "${name}" name)
    set(includes "")
    foreach(source ${sources})
      file(RELATIVE_PATH path ${PROJECT_SOURCE_DIR} ${source})  # So that ccache serves any checkout.
      string(APPEND includes "#include \"${path}\"  // NOLINT(bugprone-suspicious-include)\n")
    endforeach()
    set(sources ${CMAKE_CURRENT_BINARY_DIR}/${name}.cc)
    file(CONFIGURE OUTPUT ${sources} CONTENT "${includes}")
    set_target_properties(${target} PROPERTIES UNITY_BUILD OFF)
    target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR})
  endif()
  target_sources(${target} PRIVATE ${sources})
  if(arg_COLD AND NOT PARKA_SANITIZE)
    set_source_files_properties(${sources} PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O1>)
  endif()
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
