# The first leg starts from the model of version 0.1.0, and gives it new inputs, classes and heads.
preset: default
take: [backbone, offsets, voxel_classes, ipn, can]
model: {inputs: surface}
steps: 1500
batch: 6
learning_rate: 0.005
scoring_from: 0.5
seed: 3
