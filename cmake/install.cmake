# Every installed file refers to the others by relative paths, so an installation can be moved.
include(CMakePackageConfigHelpers)

set(exports ${PROJECT_SOURCE_DIR}/cmake/tracemill.map)
target_link_options(tracemill PRIVATE LINKER:--version-script=${exports})
set_target_properties(tracemill PROPERTIES LINK_DEPENDS ${exports})

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/Tracemill)
install(TARGETS tracemill EXPORT Tracemill)
install(TARGETS command)
install(TARGETS tracemill-view DESTINATION ${CMAKE_INSTALL_LIBDIR}/tracemill)
if(TARGET tracemill-mpi)
  install(TARGETS tracemill-mpi COMPONENT mpi)
endif()
install(DIRECTORY include/tracemill TYPE INCLUDE)
install(EXPORT Tracemill FILE TracemillConfig.cmake NAMESPACE Tracemill:: DESTINATION ${package_folder})
write_basic_package_version_file(TracemillConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/TracemillConfigVersion.cmake DESTINATION ${package_folder})

file(RELATIVE_PATH PREFIX_FROM_PKGCONFIG ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
configure_file(cmake/tracemill.pc.in tracemill.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/tracemill.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

install(DIRECTORY examples/imbalance/trace/ DESTINATION ${CMAKE_INSTALL_DATADIR}/tracemill/example-trace)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/examples/imbalance/trace ${PROJECT_BINARY_DIR}/example-trace SYMBOLIC)

# Links with the names of the tools that we replace, outside PATH.
file(RELATIVE_PATH command_from_links ${CMAKE_INSTALL_FULL_LIBEXECDIR}/tracemill ${CMAKE_INSTALL_FULL_BINDIR}/tracemill)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/links)
foreach(tool FastOTF2Converter otf-profiler pallas_print otfmerge otf2vtf otf2sqlite prof.py)
  file(CREATE_LINK ${command_from_links} ${PROJECT_BINARY_DIR}/links/${tool} SYMBOLIC)
  install(FILES ${PROJECT_BINARY_DIR}/links/${tool} DESTINATION ${CMAKE_INSTALL_LIBEXECDIR}/tracemill)
endforeach()

install(FILES README.md LICENSE DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/tracemill)
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/tracemill)

include(cmake/help.cmake)
include(cmake/deb.cmake)
