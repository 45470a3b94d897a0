cmake_minimum_required(VERSION 3.21)
project(actrec_ros)

set(message_packages builtin_interfaces geometry_msgs std_msgs)
foreach(package ament_cmake rosidl_default_generators ${message_packages})
  find_package(${package} REQUIRED)
endforeach()

file(GLOB interfaces RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS
  action/*.action msg/*.msg srv/*.srv)
rosidl_generate_interfaces(${PROJECT_NAME} ${interfaces} DEPENDENCIES ${message_packages})

# The ROS wheels on PyPI export include directories that only their build host has.
get_directory_property(imported IMPORTED_TARGETS)
foreach(target ${imported})
  get_target_property(directories ${target} INTERFACE_INCLUDE_DIRECTORIES)
  if(directories MATCHES "/opt/python/cp")
    list(FILTER directories EXCLUDE REGEX "^/opt/python/cp")
    set_target_properties(${target} PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "${directories}")
  endif()
endforeach()

# The generator has claimed the Python package, so the code is laid over it.
install(DIRECTORY actrec_ros/ DESTINATION ${PYTHON_INSTALL_DIR}/actrec_ros
  PATTERN __pycache__ EXCLUDE)
install(DIRECTORY config launch DESTINATION share/${PROJECT_NAME} PATTERN __pycache__ EXCLUDE)

# `ros2 run` finds programs in lib/, so each of pyproject.toml's scripts gets a launcher there.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS pyproject.toml)
file(STRINGS pyproject.toml scripts REGEX "actrec_ros.programs:")
foreach(script ${scripts})
  string(REGEX MATCH "^[a-z_]+" name "${script}")
  set(launcher ${CMAKE_CURRENT_BINARY_DIR}/launchers/${name})
  file(WRITE ${launcher} "#!/usr/bin/env python3\nfrom actrec_ros.programs import ${name}\n\n"
    "if __name__ == \"__main__\":\n    ${name}()\n")
  # With --symlink-install, this very file is the one that every user runs.
  file(CHMOD ${launcher} PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE
    GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
  install(PROGRAMS ${launcher} DESTINATION lib/${PROJECT_NAME})
endforeach()

ament_export_dependencies(rosidl_default_runtime)
ament_package()
