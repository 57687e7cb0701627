"""The paper's networks, under the paper's names."""
