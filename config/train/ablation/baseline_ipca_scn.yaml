# Row 4 of Tables III and IV: the criterion nets on frozen IPCA. --init row 2's model.
preset: paper
epochs: 384
scoring_from: 0
segments: true
take: [backbone, ipn, can, offsets, iou_net]
frozen: [backbone, ipn, can, offsets]
model:
  network: {layers: released, part_samples: 128}
  grouping: {parts_join: after, part_share: 0.3}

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
