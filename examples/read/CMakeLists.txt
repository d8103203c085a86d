cmake_minimum_required(VERSION 3.18)
project(longest_call C)

find_package(Tracemill REQUIRED)
add_executable(longest-call longest-call.c)
target_link_libraries(longest-call PRIVATE Tracemill::tracemill)
