# The ROS wheels lack control_msgs. This has the fields of the two types that safety_node uses.
# It is built for the development environment only, and never beside a sourced ROS 2.
cmake_minimum_required(VERSION 3.20)
project(control_msgs)

find_package(ament_cmake REQUIRED)
find_package(std_msgs REQUIRED)
find_package(rosidl_default_generators REQUIRED)

rosidl_generate_interfaces(${PROJECT_NAME} msg/JointJog.msg msg/SpeedScalingFactor.msg
  DEPENDENCIES std_msgs)

ament_export_dependencies(rosidl_default_runtime)
ament_package()
