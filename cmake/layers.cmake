# Layers. No target has src/ on its include path. Each gets a folder in the build tree that links to its own sources
# alone, and hands that on to the targets that use it. So an include that runs upwards does not compile.

# Lets a target, and with PUBLIC its users, include "FOLDER/NAME.h".
function(show_folder target scope folder)
  string(REPLACE "/" "-" name ${folder})
  set(root ${PROJECT_BINARY_DIR}/layers/${name}/src)
  get_filename_component(parent ${root}/${folder} DIRECTORY)
  file(MAKE_DIRECTORY ${parent})
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/src/${folder} ${root}/${folder} SYMBOLIC)
  target_include_directories(${target} ${scope} ${root})
endfunction()

# Makes the static library layer-FOLDER, with dashes for slashes, of all sources under src/FOLDER.
#   USES       the folders of the layers below it
#   LIBRARIES  other people's libraries
#   EXCLUDE    a pattern for the sources that are built elsewhere
function(add_layer folder)
  cmake_parse_arguments(PARSE_ARGV 1 layer "" EXCLUDE "USES;LIBRARIES")
  string(REPLACE "/" "-" target layer-${folder})
  file(GLOB_RECURSE sources RELATIVE ${PROJECT_SOURCE_DIR} CONFIGURE_DEPENDS src/${folder}/*.c src/${folder}/*.cpp)
  if(layer_EXCLUDE)
    list(FILTER sources EXCLUDE REGEX ${layer_EXCLUDE})
  endif()
  add_library(${target} STATIC ${sources})
  set_target_properties(${target} PROPERTIES ARCHIVE_OUTPUT_DIRECTORY layers)
  set_property(GLOBAL APPEND PROPERTY TRACEMILL_LAYERS ${target})
  show_folder(${target} PUBLIC ${folder})

  list(TRANSFORM layer_USES REPLACE "/" "-")
  list(TRANSFORM layer_USES PREPEND layer-)
  foreach(used ${layer_USES})
    if(NOT TARGET ${used})
      message(FATAL_ERROR "${target} uses ${used}, which does not come before it")
    endif()
  endforeach()
  target_link_libraries(${target} PUBLIC ${layer_USES} ${layer_LIBRARIES})
endfunction()
