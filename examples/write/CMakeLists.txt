cmake_minimum_required(VERSION 3.18)
project(write_examples C CXX)

find_package(Tracemill REQUIRED)
find_package(Threads REQUIRED)
find_package(MPI COMPONENTS C)

add_executable(threads threads.c)
target_link_libraries(threads PRIVATE Tracemill::tracemill Threads::Threads)

add_executable(scopes scopes.cpp)
target_link_libraries(scopes PRIVATE Tracemill::tracemill)

if(MPI_C_FOUND)
  add_executable(ring ring.c)
  target_link_libraries(ring PRIVATE Tracemill::tracemill MPI::MPI_C)
endif()
