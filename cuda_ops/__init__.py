"""What is particular to CUDA devices. Installed as `ipca_ros.cuda_ops`."""
