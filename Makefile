# Each target does its own set-up. With a ROS sourced, the tests use it; otherwise they install
# ROS 2 Jazzy's community wheels from PyPI, which exist for x86_64 and Python 3.10 to 3.13.
SHELL := bash
PYTHON ?= python3
TORCH ?= torch==2.13.0
TEST_ENV := $(if $(ROS_DISTRO),.venv-$(ROS_DISTRO),.venv-wheels)

FURNITURE ?= /usr/share/sweethome3d/furniture

.PHONY: demo test test-env lint bench gpu model clean

demo: .venv/ready
	@echo "A first run also sets off the compiling of the kernels, in the background."
	.venv/bin/python -m ipca_ros synth -o out/sample --seed 1000000 --kind living --sensor handheld --spacing 0.02
	.venv/bin/python -m ipca_ros segment out/sample/room_1000000.ply -o out --picture

# A sourced ROS brings pytest plugins that break under a newer pytest.
test: test-env
	PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 bash test/built.sh $(TEST_ENV) python -m pytest $(PYTEST_ARGS)

test-env: $(TEST_ENV)/ready

lint: test-env
	$(TEST_ENV)/bin/ruff check . scripts/*
	$(TEST_ENV)/bin/ruff format --check . scripts/*
	$(TEST_ENV)/bin/mypy
	$(TEST_ENV)/bin/lint-imports --no-cache

bench: test-env
	$(TEST_ENV)/bin/pip install --quiet -r benchmarks/requirements.txt
	bash test/built.sh $(TEST_ENV) python -m benchmarks.speed $(BENCH_ARGS)

# Installs nothing: it needs a $(PYTHON) with a CUDA build of torch, and benchmarks/gpu.txt.
gpu:
	$(PYTHON) -m benchmarks.gpu $(BENCH_ARGS)

# Trains the shipped model again, from Debian's sweethome3d-furniture.
model: export OMP_NUM_THREADS = 1
model: export GLOO_SOCKET_IFNAME = lo
model: TRAIN = .venv/bin/torchrun --nproc-per-node 2 --master-addr 127.0.0.1 -m ipca_ros train --workers 0
model: .venv/ready
	.venv/bin/python -m ipca_ros pack $(FURNITURE) -o out/furniture.npz
	.venv/bin/python -m ipca_ros synth -o out/rooms --rooms 3000 --spacing 0.03 --furniture out/furniture.npz
	$(TRAIN) out/rooms -o out/default.safetensors --recipe config/train/shipped.yaml
	.venv/bin/python -m ipca_ros.training.upright out/rooms out/upright.safetensors

clean:
	rm -rf .venv .venv-* .colcon

.venv/ready: requirements.txt
	$(PYTHON) -m venv .venv
	.venv/bin/pip install --quiet $(TORCH) -r requirements.txt
	touch $@

.venv-wheels/ready: requirements.txt test/*.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet $(TORCH) -r requirements.txt -r test/requirements.txt \
	  -r test/requirements-jazzy.txt -c test/constraints-jazzy.txt
	@# The wheels' CMake exports name include folders of the machine that built them.
	sed -i -E 's#(INTERFACE_INCLUDE_DIRECTORIES) "/opt/python/[^"]*"#\1 ""#' \
	  $(@D)/share/*/cmake/export_*__rosidl_generator_pyExport.cmake
	touch $@

.venv-%/ready: requirements.txt test/requirements.txt
	$(PYTHON) -m venv --system-site-packages $(@D)
	$(@D)/bin/pip install --quiet $(TORCH) 'setuptools<80' -r requirements.txt -r test/requirements.txt
	touch $@
