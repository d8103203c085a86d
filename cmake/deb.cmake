# The Debian packages. tracemill-mpi is one of its own, so that the main one needs no MPI.
set(CPACK_PACKAGE_CONTACT "The Tracemill authors" CACHE STRING "The packages' maintainer, as NAME <ADDRESS>")
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_NAME tracemill)
set(CPACK_PACKAGING_INSTALL_PREFIX /usr)
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_PRE_BUILD_SCRIPTS ${PROJECT_SOURCE_DIR}/cmake/deb-layout.cmake)

set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)

# CMake calls the files without a component "Unspecified".
set(CPACK_COMPONENTS_ALL Unspecified)
set(CPACK_DEBIAN_UNSPECIFIED_PACKAGE_NAME tracemill)
set(CPACK_DEBIAN_UNSPECIFIED_DESCRIPTION "Converts, profiles, analyzes, shrinks, records and shows OTF2 and other traces.
This package has the command, the C library and its headers.")
set(CPACK_DEBIAN_UNSPECIFIED_PACKAGE_SUGGESTS "eztrace, tracemill-mpi")
set(control ${PROJECT_BINARY_DIR}/deb)
get_target_property(soversion tracemill SOVERSION)
file(WRITE ${control}/shlibs "libtracemill ${soversion} tracemill (>= ${PROJECT_VERSION})\n")
file(WRITE ${control}/triggers "activate-noawait ldconfig\n")
set(CPACK_DEBIAN_UNSPECIFIED_PACKAGE_CONTROL_EXTRA ${control}/shlibs ${control}/triggers)
# These are loaded at run time, which dpkg-shlibdeps cannot see.
set(CPACK_DEBIAN_UNSPECIFIED_PACKAGE_DEPENDS "libarchive13t64 | libarchive13")
if(TRACEMILL_ZFP AND ZFP_INCLUDE AND ZFP_LIBRARY)
  get_filename_component(zfp_file ${ZFP_LIBRARY} REALPATH)
  string(REGEX REPLACE ".*\\.so\\.([0-9]+).*" "libzfp\\1" zfp_package ${zfp_file})
  string(APPEND CPACK_DEBIAN_UNSPECIFIED_PACKAGE_DEPENDS ", ${zfp_package}")
endif()

if(TARGET tracemill-mpi)
  list(APPEND CPACK_COMPONENTS_ALL mpi)
  set(CPACK_DEBIAN_MPI_DESCRIPTION "This package lets tracemill share its work among the ranks of mpirun or srun.")
  set(CPACK_DEBIAN_MPI_PACKAGE_DEPENDS "tracemill (= ${PROJECT_VERSION})")
endif()

include(CPack)
