# The libraries that `tracemill record` preloads: the tracer's core, and one for each module. They are built into
# tracer/, and installed in a folder of that name outside the default paths. The target `tracer` builds them all.
option(TRACEMILL_TRACER "Build the tracer of `tracemill record` if libdw and libiberty are found" ON)
add_custom_target(tracer)
show_folder(cli PRIVATE tracer) # for variables.h
if(TRACEMILL_TRACER)
  pkg_check_modules(DW IMPORTED_TARGET libdw libelf)
  find_path(IBERTY_INCLUDE libiberty/demangle.h)
  find_library(IBERTY_LIBRARY iberty)
endif()
if(NOT (TRACEMILL_TRACER AND DW_FOUND AND IBERTY_INCLUDE AND IBERTY_LIBRARY))
  message(STATUS "The tracer is not built; it needs libdw and libiberty")
  return()
endif()

set(tracer_folder ${CMAKE_INSTALL_LIBDIR}/tracemill/tracer)
set(tracer_component "")
if(SKBUILD)
  set(tracer_folder ${SKBUILD_DATA_DIR}/${tracer_folder})
  set(tracer_component COMPONENT wheel)
endif()

# Makes libNAME.so of the sources. It binds its symbols as it is loaded, since lazy binding is not safe in a signal handler.
function(add_tracer_library name)
  add_library(${name} SHARED ${ARGN})
  set_target_properties(${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY tracer INSTALL_RPATH $ORIGIN)
  show_folder(${name} PRIVATE tracer)
  target_compile_options(${name} PRIVATE -fno-plt -fasynchronous-unwind-tables)
  target_link_options(${name} PRIVATE LINKER:-z,now LINKER:-z,nodelete LINKER:--as-needed LINKER:--exclude-libs,ALL
                      LINKER:-Bsymbolic-functions)
  target_link_libraries(${name} PRIVATE layer-model ${CMAKE_DL_LIBS})
  add_dependencies(tracer ${name})
  install(TARGETS ${name} DESTINATION ${tracer_folder} ${tracer_component})
endfunction()

# Makes libtracemill-tracer-NAME.so of the sources.
function(add_tracer_module name)
  add_tracer_library(tracemill-tracer-${name} ${ARGN})
  target_link_libraries(tracemill-tracer-${name} PRIVATE tracemill-tracer)
endfunction()

file(GLOB tracer_sources CONFIGURE_DEPENDS src/tracer/core/*.c)
add_tracer_library(tracemill-tracer ${tracer_sources})
target_include_directories(tracemill-tracer SYSTEM PRIVATE ${IBERTY_INCLUDE})
target_link_libraries(tracemill-tracer PRIVATE layer-record PkgConfig::DW ${IBERTY_LIBRARY} rt)
target_link_options(tracemill-tracer PRIVATE -static-libgcc) # core/stacks.c says why

foreach(module openmp pthread posixio functions)
  file(GLOB module_sources CONFIGURE_DEPENDS src/tracer/${module}/*.c)
  if(NOT module STREQUAL posixio)
    list(APPEND module_sources src/tracer/common/slots.c)
  endif()
  add_tracer_module(${module} ${module_sources})
endforeach()

add_tracer_module(mpi src/tracer/mpi/front.c)

# The wrappers need only an MPI's header. They are not linked with it, so no package depends on one.
file(GLOB wrapper_sources CONFIGURE_DEPENDS src/tracer/mpi/wrappers/*.c)
function(add_mpi_wrappers abi package)
  pkg_check_modules(${abi} QUIET ${package})
  if(${abi}_FOUND)
    add_tracer_module(${abi} ${wrapper_sources})
    target_include_directories(tracemill-tracer-${abi} SYSTEM PRIVATE ${${abi}_INCLUDE_DIRS})
  endif()
endfunction()
add_mpi_wrappers(openmpi-40 ompi-c>=3)
add_mpi_wrappers(mpich-12 mpich>=3.2)

# What `tracemill record --add-mpi` compiles for any other MPI.
file(GLOB wrapper_inputs RELATIVE ${PROJECT_SOURCE_DIR} CONFIGURE_DEPENDS
     src/tracer/tracer.h src/tracer/mpi/*.h src/tracer/mpi/print_abi.c src/tracer/mpi/add-mpi src/tracer/mpi/wrappers/*
     src/base/map.[ch] src/base/buffer.[ch] src/base/bytes.h src/base/error.h
     src/model/records.h src/model/record_table.h src/model/enums.h include/tracemill/error.h)
foreach(file ${wrapper_inputs})
  get_filename_component(folder ${file} DIRECTORY)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/tracer/source/${folder})
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${file} ${PROJECT_BINARY_DIR}/tracer/source/${file} SYMBOLIC)
  install(FILES ${file} DESTINATION ${tracer_folder}/source/${folder} ${tracer_component})
endforeach()
