#!/usr/bin/env bash
# Builds the package with colcon and runs the tests. Usage: test/run.sh VENV [PYTEST ARGUMENTS]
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
# A sourced ROS brings pytest plugins that break under a newer pytest.
PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 exec python -m pytest "$@"
