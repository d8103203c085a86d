# The OTF2-compatible library and its otf2-config. Both stay out of the default paths, where they would hide libotf2.

# The record table has its names in snake case. The kinds left out are not OTF2's, or have functions written by hand.
set(otf2_left_out_EVENT metric program_begin generic opaque)
set(otf2_left_out_DEFINITION archive archive_property clock_properties paradigm paradigm_property io_paradigm string
    attribute region group metric_class system_tree_node_property location_group_property location_property
    cart_topology cart_coordinate marker_definition marker)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS src/model/record_table.h)
file(READ src/model/record_table.h otf2_table)
string(REGEX MATCHALL "define TMILL_DEFINITIONS|X\\([A-Z_]+, [a-z_]+, [0-9]" otf2_rows "${otf2_table}")
set(otf2_part EVENT)
set(otf2_names "")
foreach(row ${otf2_rows})
  if(NOT row MATCHES ", ([a-z_]+),")
    set(otf2_part DEFINITION)
    continue()
  endif()
  set(kind ${CMAKE_MATCH_1})
  string(APPEND otf2_names "#define OTF2_${otf2_part}_${kind}(make, ...)")
  if(NOT kind IN_LIST otf2_left_out_${otf2_part})
    string(APPEND otf2_names " make(")
    string(REPLACE "_" ";" words ${kind})
    foreach(word ${words})
      string(SUBSTRING ${word} 0 1 first)
      string(SUBSTRING ${word} 1 -1 rest)
      string(TOUPPER ${first} first)
      string(APPEND otf2_names ${first}${rest})
    endforeach()
    string(APPEND otf2_names ", __VA_ARGS__)")
  endif()
  string(APPEND otf2_names "\n")
endforeach()
file(CONFIGURE OUTPUT generated/otf2_names.h CONTENT "${otf2_names}" @ONLY)

file(GLOB otf2_sources CONFIGURE_DEPENDS src/record/otf2/*.c)
set(otf2_exports ${PROJECT_SOURCE_DIR}/src/record/otf2/exports.map)
add_library(tracemill-otf2 SHARED ${otf2_sources})
set_target_properties(tracemill-otf2 PROPERTIES LIBRARY_OUTPUT_DIRECTORY otf2 LINK_DEPENDS ${otf2_exports})
target_include_directories(tracemill-otf2 PRIVATE ${PROJECT_BINARY_DIR}/generated)
# The prototypes are in OTF2's headers. The library is never unloaded, since it finishes open archives at the exit.
target_compile_options(tracemill-otf2 PRIVATE -Wno-missing-prototypes)
target_link_options(tracemill-otf2 PRIVATE LINKER:--version-script=${otf2_exports} LINKER:-z,nodelete
                    LINKER:-Bsymbolic-functions LINKER:--as-needed)
target_link_libraries(tracemill-otf2 PRIVATE layer-record layer-formats-otf2)
configure_file(cmake/otf2-config.in otf2/otf2-config @ONLY)

install(TARGETS tracemill-otf2 DESTINATION ${CMAKE_INSTALL_LIBDIR}/tracemill/otf2)
install(PROGRAMS ${PROJECT_BINARY_DIR}/otf2/otf2-config DESTINATION ${CMAKE_INSTALL_LIBDIR}/tracemill/otf2)
