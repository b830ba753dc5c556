cmake_minimum_required(VERSION 3.20)
project(proximity_monitor)

# The generated message converters run in every cycle.
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

find_package(ament_cmake REQUIRED)
find_package(ament_cmake_python REQUIRED)
find_package(rosidl_default_generators REQUIRED)

set(message_dependencies builtin_interfaces geometry_msgs std_msgs trajectory_msgs)
foreach(dependency IN LISTS message_dependencies)
  find_package(${dependency} REQUIRED)
endforeach()

file(GLOB interfaces RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" CONFIGURE_DEPENDS msg/*.msg srv/*.srv)
rosidl_generate_interfaces(${PROJECT_NAME} ${interfaces} DEPENDENCIES ${message_dependencies})

# CMAKE_UNITY_BUILD parses the headers once for all the messages, which is most of a build. The
# sources of these two cannot be joined: one repeats its static names, and in the other order matters.
foreach(library generator_c typesupport_introspection_cpp)
  if(TARGET ${PROJECT_NAME}__rosidl_${library})
    set_property(TARGET ${PROJECT_NAME}__rosidl_${library} PROPERTY UNITY_BUILD OFF)
  endif()
endforeach()

# Each of these sources declares the functions that it calls, so joined they declare them many times.
set(serializers ${PROJECT_NAME}__rosidl_typesupport_fastrtps_cpp)
if(CMAKE_UNITY_BUILD AND TARGET ${serializers})
  target_compile_options(${serializers} PRIVATE -Wno-redundant-decls)
endif()

# The wheels' generator exports NumPy's include folder, and CMake refuses to export one that is
# inside the source tree, as it is when the venv is.
set(bindings ${PROJECT_NAME}__rosidl_generator_py)
if(TARGET ${bindings})
  get_target_property(includes ${bindings} INTERFACE_INCLUDE_DIRECTORIES)
  if(includes)
    set_property(TARGET ${bindings}
      PROPERTY INTERFACE_INCLUDE_DIRECTORIES "$<BUILD_INTERFACE:${includes}>")
  endif()
endif()

# The generator has already claimed this Python package's name, so ament_python_install_package
# would refuse it. Our tree is laid over the generated one instead, and must come after it.
ament_get_python_install_dir(python_dir)
install(DIRECTORY src/${PROJECT_NAME}/ DESTINATION "${python_dir}/${PROJECT_NAME}"
  PATTERN "__pycache__" EXCLUDE
  PATTERN "*.pyc" EXCLUDE)

# The same place as in a wheel; see setup.py.
foreach(interface IN LISTS interfaces)
  get_filename_component(folder "${interface}" DIRECTORY)
  install(FILES "${interface}" DESTINATION "${python_dir}/${PROJECT_NAME}/interfaces/${folder}")
endforeach()

install(DIRECTORY config examples launch DESTINATION share/${PROJECT_NAME}
  PATTERN "__pycache__" EXCLUDE
  PATTERN "*.pyc" EXCLUDE)
install(
  PROGRAMS
    scripts/executables/distance_field_node
    scripts/executables/nbody_node
    scripts/executables/proximity-monitor
    scripts/executables/safety_node
  DESTINATION lib/${PROJECT_NAME})
install(PROGRAMS scripts/executables/proximity-monitor DESTINATION bin)

if(BUILD_TESTING)
  find_package(ament_cmake_pytest REQUIRED)
  ament_add_pytest_test(pytest test TIMEOUT 3600 WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
endif()

ament_export_dependencies(rosidl_default_runtime)
ament_package()
