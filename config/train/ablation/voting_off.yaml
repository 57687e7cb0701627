# The criterion nets again, without PBNet's voting. --init a full model of the paper's.
epochs: 128
scoring_from: 0
segments: true
frozen: [backbone, ipn, can, offsets]
model:
  grouping: {voting: false, radius: 0.03}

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
