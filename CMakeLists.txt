cmake_minimum_required(VERSION 3.16)
project(ipca_ros)

find_package(ament_cmake REQUIRED)
find_package(ament_cmake_python REQUIRED)
find_package(builtin_interfaces REQUIRED)
find_package(geometry_msgs REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(sensor_msgs REQUIRED)
find_package(std_msgs REQUIRED)

rosidl_generate_interfaces(${PROJECT_NAME}
  msg/Change.msg
  msg/Hypothesis.msg
  msg/Instance.msg
  msg/InstanceArray.msg
  msg/Room.msg
  msg/RoomArray.msg
  srv/Approach.srv
  srv/Edit.srv
  srv/Query.srv
  srv/Segment.srv
  srv/State.srv
  DEPENDENCIES builtin_interfaces geometry_msgs sensor_msgs std_msgs
)

# That target exports numpy's headers, which CMake forbids when numpy is in a virtual environment
# inside this folder. Packages that use our messages find numpy themselves.
set_property(TARGET ${PROJECT_NAME}__rosidl_generator_py PROPERTY INTERFACE_INCLUDE_DIRECTORIES "")

# rosidl installs a Python package of this name too. Ours goes into the same folder, and our
# __init__.py replaces its empty one.
configure_file(
  ipca_ros/__init__.py
  ${CMAKE_CURRENT_BINARY_DIR}/rosidl_generator_py/${PROJECT_NAME}/__init__.py
  COPYONLY
)
set(python_package ${PYTHON_INSTALL_DIR}/${PROJECT_NAME})
# Entry by entry, because in the source cuda_ops and interfaces are links to the top level.
file(GLOB entries CONFIGURE_DEPENDS ipca_ros/*)
list(FILTER entries EXCLUDE REGEX "/__pycache__$")
foreach(entry ${entries})
  get_filename_component(name "${entry}" NAME)
  get_filename_component(entry "${entry}" REALPATH)
  if(IS_DIRECTORY "${entry}")
    install(DIRECTORY "${entry}/" DESTINATION ${python_package}/${name} PATTERN "__pycache__" EXCLUDE)
  else()
    install(FILES "${entry}" DESTINATION ${python_package})
  endif()
endforeach()

install(PROGRAMS scripts/demo_map scripts/segment_node DESTINATION lib/${PROJECT_NAME})
install(PROGRAMS scripts/ipca DESTINATION bin)
install(DIRECTORY config launch DESTINATION share/${PROJECT_NAME} PATTERN "__pycache__" EXCLUDE)

ament_export_dependencies(rosidl_default_runtime)
ament_package()
