steps: 1500
batch: 6
learning_rate: 0.004
precision: bfloat16
scoring_from: 0.65
rehearsal: 0
seed: 4
