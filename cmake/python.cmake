# The Python package. It is importable from the build folder's python/, and pyproject.toml makes a wheel of it.
option(TRACEMILL_PYTHON "Build the Python package if Python's headers are found" ON)
if(SKBUILD)
  find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
elseif(TRACEMILL_PYTHON)
  find_package(Python 3.10 COMPONENTS Interpreter Development.Module)
endif()
if(NOT Python_FOUND)
  return()
endif()

set(package ${PROJECT_BINARY_DIR}/python/tracemill)
file(GLOB extension_sources CONFIGURE_DEPENDS python/extension/*.c)
add_library(extension MODULE ${extension_sources})
set_target_properties(extension PROPERTIES OUTPUT_NAME _core PREFIX "" SUFFIX .abi3.so
                                           LIBRARY_OUTPUT_DIRECTORY ${package} INSTALL_RPATH $ORIGIN)
target_include_directories(extension SYSTEM PRIVATE ${Python_INCLUDE_DIRS})
target_link_libraries(extension PRIVATE tracemill)
# The package's own library, and not another one on LD_LIBRARY_PATH.
target_link_options(extension PRIVATE LINKER:--disable-new-dtags)

file(MAKE_DIRECTORY ${package})
file(GLOB package_files CONFIGURE_DEPENDS python/tracemill/*.py python/tracemill/*.pyi python/tracemill/py.typed)
foreach(file ${package_files})
  get_filename_component(name ${file} NAME)
  file(CREATE_LINK ${file} ${package}/${name} SYMBOLIC)
endforeach()
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/examples/imbalance/trace ${package}/example-trace SYMBOLIC)

if(NOT SKBUILD)
  return()
endif()

# A wheel's scripts and data go to the environment's bin/ and root, so the command finds its files as it always does.
set(in_wheel COMPONENT wheel)
install(TARGETS extension DESTINATION tracemill ${in_wheel})
install(PROGRAMS $<TARGET_FILE:tracemill> DESTINATION tracemill RENAME libtracemill.so.0 ${in_wheel})
install(DIRECTORY examples/imbalance/trace/ DESTINATION tracemill/example-trace ${in_wheel})
install(TARGETS command DESTINATION ${SKBUILD_SCRIPTS_DIR} ${in_wheel})
install(TARGETS tracemill-view DESTINATION ${SKBUILD_DATA_DIR}/${CMAKE_INSTALL_LIBDIR}/tracemill ${in_wheel})
install(DIRECTORY examples/imbalance/trace/
        DESTINATION ${SKBUILD_DATA_DIR}/${CMAKE_INSTALL_DATADIR}/tracemill/example-trace ${in_wheel})
install(PROGRAMS $<TARGET_FILE:tracemill-otf2> ${PROJECT_BINARY_DIR}/otf2/otf2-config
        DESTINATION ${SKBUILD_DATA_DIR}/${CMAKE_INSTALL_LIBDIR}/tracemill/otf2 ${in_wheel})
