cmake_minimum_required(VERSION 3.20)
project(consumer CXX)

find_package(pumice 0.1 REQUIRED)
add_executable(add add.cpp)
target_link_libraries(add PRIVATE pumice::pumice)
