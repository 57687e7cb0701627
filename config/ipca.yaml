# The node's parameters, at their defaults. `ipca segment --config` reads this file too.
/**/ipca:
  ros__parameters:
    model: ""           # path of a model file; empty for the shipped model
    device: auto        # cpu, cuda or cuda:N; auto takes a GPU where there is one
    engine: native      # native, torch or spconv
    precision: half     # of the U-Nets: half (float16 on a GPU, int8 on x86) or single
    min_score: 0.4      # higher gives fewer and surer objects

    up: auto            # or an axis such as "z" or "-y", or a vector such as "0,0.6,0.8"
    gravity_frame: ""   # a TF frame whose z points up; it wins over `up`
    unit: m             # of the map's coordinates: m, cm, mm, ft or in
    tile: 20.0          # metres along a large map's tiles; smaller takes less memory and more time

    accumulate: false   # the input is scans, not whole maps
    map_frame: map      # in which scans are accumulated
    odom_topic: ""      # an Odometry topic that places the scans and their sensor, in place of TF
    sensor_frame: ""    # the sensor's TF frame, if the scans are in another; it lets them clear
    odom_frame: odom    # its jumps in map_frame are loop closures, which move the scans
    path_topic: ""      # the mapper's nav_msgs/Path, whose corrections move them exactly
    scan_cell: 0.03     # metres between the points of accumulated scans
    max_cells: 8000000  # of accumulated scans; the longest unseen go first

    threads: 0          # the most CPU threads; 0 is one for each core that is free
    min_period: 0.0     # seconds of rest between runs
    region: ""          # "x0,y0,z0,x1,y1,z1" in metres; points outside get no label
    gpu_memory: 0.0     # GiB; 0 is no limit

    robot_frame: ""     # a TF frame from which goals must be reachable
    language_model: ""  # for queries by text, such as google/siglip-base-patch16-224

    state_dir: ""       # for saved object maps; empty is a folder in ROS_HOME named after the node
    resume: false       # load the newest of them at the start, with its scans
    save_period: 10.0   # seconds between saves in the background; 0 is never
    autostart: true     # false leaves the node to a lifecycle manager
