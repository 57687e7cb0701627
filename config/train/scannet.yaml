# The paper's training on ScanNet v2, as its text has it (Sec. IV-A.3).
preset: paper
segments: true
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

stages:
  # The PointGroup baseline, for its backbone.
  - epochs: 512
    scoring_from: 0.25
    model:
      network: {context: false, scn: false, voxel_classes: true, cube: 14}
      grouping: {dual_set: true, min_voxels: 50, min_score: 0.09}
  # All the rest, by the one loss of Eq. 9.
  - epochs: 384
    scoring_from: 0
    take: [backbone, offsets]
    frozen: [backbone]
