# Row 2 of Tables III and IV: IPN and CAN on the frozen baseline. --init row 1's model.
preset: paper
epochs: 384
scoring_from: 1
segments: true
take: [backbone, offsets, iou_net]
frozen: [backbone, offsets, iou_net]
model:
  network: {layers: released, scn: false, part_samples: 128, cube: 14}
  grouping: {dual_set: true, min_voxels: 50, min_score: 0.09, parts_join: after, part_share: 0.3}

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
