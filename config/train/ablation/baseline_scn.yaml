# Row 3 of Tables III and IV: the criterion nets on the frozen baseline. --init row 1's model.
preset: paper
epochs: 384
scoring_from: 0
take: [backbone, voxel_classes, offsets, iou_net]
frozen: [backbone, voxel_classes, offsets]
model:
  network: {layers: released, context: false, voxel_classes: true}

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
