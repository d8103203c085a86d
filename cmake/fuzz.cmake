# The fuzz targets: tracemill-fuzz searches with libFuzzer, and fuzz-replay runs given inputs in any build.
option(TRACEMILL_FUZZ "Build tracemill-fuzz, which needs clang" OFF)
if(NOT BUILD_TESTING AND NOT TRACEMILL_FUZZ)
  return()
endif()

file(GLOB fuzz_sources CONFIGURE_DEPENDS fuzz/*.c)
list(FILTER fuzz_sources EXCLUDE REGEX "/(libfuzzer|replay)\\.c$")
add_library(fuzzing STATIC ${fuzz_sources} src/mpi/hand_over.c "$<FILTER:$<TARGET_OBJECTS:cli>,EXCLUDE,/main\\.c\\.o$>")
target_link_libraries(fuzzing PUBLIC server)

add_executable(fuzz-replay fuzz/replay.c)
target_link_libraries(fuzz-replay PRIVATE fuzzing)

# It too runs whole commands in one process, for the tests of a sanitized build.
add_executable(many-commands tests/programs/many_commands.c)
target_link_libraries(many-commands PRIVATE fuzzing)

if(TRACEMILL_FUZZ)
  # UBSan still stops at its first report, unless UBSAN_OPTIONS=halt_on_error=0 asks for all of them.
  get_property(layers GLOBAL PROPERTY TRACEMILL_LAYERS)
  foreach(target ${layers} cli server)
    target_compile_options(${target} PRIVATE -fsanitize=fuzzer-no-link -fsanitize-recover=undefined)
  endforeach()
  add_executable(tracemill-fuzz fuzz/libfuzzer.c)
  target_link_libraries(tracemill-fuzz PRIVATE fuzzing)
  target_link_options(tracemill-fuzz PRIVATE -fsanitize=fuzzer)
endif()
