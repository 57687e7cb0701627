# For your own rooms, with --init shipped. These are the defaults with --init: copy and change them.
steps: 400
batch: 4
learning_rate: 0.0015
convolution_rate: 0.02 # 0.25, at a learning_rate of 0.006, when the rooms bring new classes
fixed_norms: true
scoring_from: 0
rehearsal: 0.5
frozen: [offsets, pairs] # [] when they do
