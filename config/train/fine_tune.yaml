# For your own rooms, with --init shipped. These are the defaults with --init: copy and change them.
steps: 400
batch: 4
learning_rate: 0.0015
convolution_rate: 0.15
fixed_norms: true
scoring_from: 0
rehearsal: 0.5
frozen: []
