# Builds msg/ as the package ${PACKAGE}, for Python and Fast DDS alone.
cmake_minimum_required(VERSION 3.21)
project(${PACKAGE} C CXX)

foreach(package ament_cmake rosidl_cmake rosidl_generator_c rosidl_typesupport_fastrtps_c
    rosidl_typesupport_introspection_c rosidl_typesupport_c rosidl_generator_py
    geometry_msgs std_msgs)
  find_package(${package} REQUIRED)
endforeach()

# The packages above register generators for C++ too, which would double the build time.
list(FILTER AMENT_EXTENSIONS_rosidl_generate_idl_interfaces EXCLUDE REGEX "^[a-z_]+_cpp:")
file(GLOB messages RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} msg/*.msg)
rosidl_generate_interfaces(${PROJECT_NAME} ${messages} DEPENDENCIES geometry_msgs std_msgs)

# The ROS wheels on PyPI export include folders that only their build host has.
get_directory_property(imported IMPORTED_TARGETS)
foreach(target ${imported})
  get_target_property(folders ${target} INTERFACE_INCLUDE_DIRECTORIES)
  if(folders)
    list(FILTER folders EXCLUDE REGEX "^/opt/python/cp")
    set_target_properties(${target} PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "${folders}")
  endif()
endforeach()

ament_package()
