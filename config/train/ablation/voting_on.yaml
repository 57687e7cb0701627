# The criterion nets again, with PBNet's voting, at PBNet's own values. --init a full model of the paper's.
epochs: 128
scoring_from: 0
segments: true
frozen: [backbone, ipn, can, offsets]
model:
  grouping: {voting: true, radius: 0.04, core_votes: 31}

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
