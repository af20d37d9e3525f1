# A C++ project that links each of the installed libraries.
cmake_minimum_required(VERSION 3.22)
project(host LANGUAGES CXX)

find_package(clika 0.1 REQUIRED)
add_executable(shared_host host.cpp)
target_link_libraries(shared_host PRIVATE clika::clika)
add_executable(static_host host.cpp)
target_link_libraries(static_host PRIVATE clika::clika_static)
