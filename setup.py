"""For pip. colcon builds from CMakeLists.txt, which also generates the messages."""

from setuptools import find_packages, setup

setup(
    packages=sorted({*find_packages(include=["ipca_ros*"]), "ipca_ros.cuda_ops"}),
    package_dir={"ipca_ros.cuda_ops": "cuda_ops"},
)
