model: {parts: {min_voxels: 4, colour_weight: 0.2}}
steps: 2000
batch: 6
learning_rate: 0.004
precision: bfloat16
scoring_from: 0.55
rehearsal: 0
seed: 5
