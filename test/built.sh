#!/usr/bin/env bash
# Builds the package with colcon, and runs a command beside it. Usage: test/built.sh VENV COMMAND...
set -eo pipefail
source "$1/bin/activate"
workspace=.colcon/$(basename "$1")
shift
if [[ -z ${ROS_DISTRO:-} ]]; then
  export AMENT_PREFIX_PATH=$VIRTUAL_ENV CMAKE_PREFIX_PATH=$VIRTUAL_ENV
fi
colcon --log-base "$workspace/log" build --paths . \
  --build-base "$workspace/build" --install-base "$workspace/install"
source "$workspace/install/setup.bash"
python -c "import ipca_ros.msg"  # or the tests of the node would skip
exec "$@"
