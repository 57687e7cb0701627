#!/usr/bin/env bash
# Installs as docs/robot.md does, into a virtual environment that also sees the old packages that
# ROS brings from Ubuntu. The large libraries come from VENV. Usage: test/beside_ubuntu.sh VENV
set -euo pipefail
libraries=$("$1/bin/python" -c "import sysconfig; print(sysconfig.get_path('purelib'))")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
"$1/bin/python" -m venv --without-pip "$work/venv"
python=$work/venv/bin/python

# The coverage of Ubuntu 24.04 and the packaging of 22.04.
"$1/bin/pip" install --quiet --no-deps --target "$work/ubuntu" coverage==7.4.4 packaging==21.3
# As with --system-site-packages, these folders come after the environment's own.
site=$("$python" -c "import sysconfig; print(sysconfig.get_path('purelib'))")
printf '%s\n' "$work/ubuntu" "$libraries" > "$site/system.pth"

"$python" -m pip install --quiet 'setuptools<80' -r requirements.txt
"$python" -c "import ipca_ros.segmenter"
# colcon runs this for the messages' Python package.
mkdir "$work/messages"
cd "$work/messages"
"$python" -c "import setuptools; setuptools.setup(name='messages', version='0.1.0')" --quiet egg_info
echo "The install works beside Ubuntu's packages."
