import torch
def find_ghosts(voxels, labels, config):
    return torch.zeros(len(labels.scores),dtype=torch.bool)
