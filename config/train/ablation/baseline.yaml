# Row 1 of Tables III and IV: PointGroup. From nothing, or --init an imported backbone.
preset: paper
epochs: 512
scoring_from: 0.25
model:
  network: {layers: released, context: false, scn: false, voxel_classes: true, cube: 14}
  grouping: {dual_set: true, min_voxels: 50, min_score: 0.09}

batch: 4
augmentation: paper
crop_points: 250000
optimiser: adam
schedule: one_cycle
learning_rate: 0.001
weight_decay: 0
clip_norm: .inf
class_balance: 0
scn_on_proposals: false
save_every: 1000
validate_every: 5000
