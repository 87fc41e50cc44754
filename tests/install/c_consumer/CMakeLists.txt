cmake_minimum_required(VERSION 3.20)
project(c_consumer C)

find_package(pumice 0.1 REQUIRED)
add_executable(add ../../../examples/add.c)
target_link_libraries(add PRIVATE pumice::pumice)
target_compile_options(add PRIVATE -std=c99 -pedantic -Wall -Wextra -Werror)
