cmake_minimum_required(VERSION 3.18)
project(Tracemill VERSION 0.1.0 DESCRIPTION "Reads the execution traces of parallel programs" LANGUAGES C)

option(TRACEMILL_WERROR "Treat compiler warnings as errors" OFF)
option(TRACEMILL_MPI "Build tracemill-mpi if an MPI is found" ON)
option(TRACEMILL_ZFP "Read Pallas traces compressed with ZFP if libzfp is found" ON)
set(TRACEMILL_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

include(GNUInstallDirs)
include(CTest)
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(ZSTD REQUIRED IMPORTED_TARGET libzstd)
pkg_check_modules(ZLIB REQUIRED IMPORTED_TARGET zlib)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)
pkg_check_modules(SQLITE REQUIRED IMPORTED_TARGET sqlite3)
find_path(CSV_INCLUDE csv.h REQUIRED)
find_library(CSV_LIBRARY csv REQUIRED)
find_path(UNISTRING_INCLUDE unistr.h REQUIRED)
find_library(UNISTRING_LIBRARY unistring REQUIRED)

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
add_compile_definitions(_GNU_SOURCE _FILE_OFFSET_BITS=64 TMILL_VERSION="${PROJECT_VERSION}")
# Without contraction, doubles come out the same on every processor.
add_compile_options(-Wall -Wextra -Wconversion -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wno-unused-parameter
                    -Wno-psabi -fno-math-errno -ffp-contract=off $<$<BOOL:${TRACEMILL_WERROR}>:-Werror>)
if(TRACEMILL_SANITIZE)
  add_compile_options(-fsanitize=${TRACEMILL_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${TRACEMILL_SANITIZE})
endif()

# The library's code, once. The command and the unit tests link it with its inner symbols in reach.
file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS src/base/*.c src/model/*.c src/engine/*.c src/formats/*.c src/tables/*.c
     src/profile/*.c src/analysis/*.c src/convert/*.c)
file(GLOB record_sources CONFIGURE_DEPENDS src/record/*.c)
add_library(core STATIC ${core_sources} ${record_sources})
target_include_directories(core PUBLIC include src PRIVATE ${UNISTRING_INCLUDE} ${CSV_INCLUDE})
target_link_libraries(core PUBLIC PkgConfig::ZSTD PkgConfig::ZLIB PkgConfig::JANSSON PkgConfig::SQLITE ${CSV_LIBRARY}
                                  ${UNISTRING_LIBRARY} Threads::Threads m)

if(TRACEMILL_ZFP)
  find_path(ZFP_INCLUDE zfp.h)
  find_library(ZFP_LIBRARY zfp)
endif()
if(TRACEMILL_ZFP AND ZFP_INCLUDE AND ZFP_LIBRARY)
  # It is loaded at run time, and only for a trace that needs it.
  get_filename_component(zfp_file ${ZFP_LIBRARY} REALPATH)
  set_property(SOURCE src/formats/pallas/with_zfp.c PROPERTY COMPILE_DEFINITIONS TMILL_ZFP_LIBRARY="${zfp_file}")
  target_include_directories(core PRIVATE ${ZFP_INCLUDE})
  target_link_libraries(core PUBLIC ${CMAKE_DL_LIBS})
endif()

file(GLOB api_sources CONFIGURE_DEPENDS src/api/*.c)
add_library(tracemill SHARED ${api_sources})
set_target_properties(tracemill PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
target_include_directories(tracemill PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                            $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(tracemill PRIVATE core)

file(GLOB_RECURSE command_sources CONFIGURE_DEPENDS src/cli/*.c)
list(FILTER command_sources EXCLUDE REGEX "/serve(_hand_over)?\\.c$")
file(RELATIVE_PATH libraries_from_bin ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/tracemill)
file(RELATIVE_PATH data_from_bin ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_DATADIR}/tracemill)
add_library(cli OBJECT ${command_sources})
target_compile_definitions(cli PUBLIC TMILL_DATA_FROM_BIN="${data_from_bin}"
                                      TMILL_LIBRARIES_FROM_BIN="${libraries_from_bin}")
target_link_libraries(cli PUBLIC core)

include(cmake/view.cmake)

add_executable(command src/mpi/hand_over.c src/cli/serve_hand_over.c)
set_target_properties(command PROPERTIES OUTPUT_NAME tracemill)
target_link_libraries(command PRIVATE cli)
add_dependencies(command tracemill-view)
if(TRACEMILL_SANITIZE AND CMAKE_C_COMPILER_ID STREQUAL GNU)
  # The tests start it thousands of times, and this nearly halves what each start costs.
  target_link_options(command PRIVATE -static-libasan -static-libubsan -no-pie)
endif()

if(TRACEMILL_MPI)
  find_package(MPI COMPONENTS C)
endif()
if(MPI_C_FOUND)
  add_executable(tracemill-mpi src/mpi/team.c src/cli/serve_hand_over.c)
  target_link_libraries(tracemill-mpi PRIVATE cli MPI::MPI_C)
endif()

if(BUILD_TESTING)
  file(GLOB unit_sources CONFIGURE_DEPENDS tests/unit/*.c)
  foreach(source ${unit_sources})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY unit)
    target_link_libraries(${name} PRIVATE core)
    add_test(NAME ${name} COMMAND ${name})
  endforeach()
endif()

include(cmake/python.cmake)
include(cmake/otf2.cmake)
include(cmake/install.cmake)
include(cmake/fuzz.cmake)
