# A user's project. The tests copy it out of the checkout and add the example saxpy.c.
cmake_minimum_required(VERSION 3.16)
project(User C CXX)

find_package(Millrace 1.0 REQUIRED)
find_package(Vulkan REQUIRED)

add_executable(in_c saxpy.c)
target_link_libraries(in_c Millrace::millrace)

add_executable(in_cpp squares.cpp)
target_link_libraries(in_cpp Millrace::millrace)

add_executable(with_own_libraries saxpy.c own_libraries.c)
target_link_libraries(with_own_libraries Millrace::millrace_static Vulkan::Vulkan)
