# A KUKA LBR Med under lbr_fri_ros2_stack, with its default robot_name, `lbr`.
# Copy it, name your instrument and anatomy, and then run `proximity-monitor check FILE --live`.
/**:
  ros__parameters:
    world_frame: lbr_link_0               # The arm's foot, so that it needs no transform.
    rate: 100.0

    robots:
      lbr:
        description_topic: /lbr/robot_description
        joint_topics: [/lbr/joint_states]
        base_link: lbr_link_0
        max_speed: 0.25                   # The fastest that you let any link move, in m/s.
        uncertainty: 0.001                # The error of your calibration. Measure it.

    # The description ends at the flange. An instrument that is not in it must be given here,
    # in the coordinates of lbr_link_ee, or it is not seen at all.
    tools:
      # instrument: {file: instrument.stl, units: mm, attached_to: lbr/lbr_link_ee}

    anatomy:
      tissue:
        topic: /anatomy/tissue
        stop_distance: 0.005
        slow_distance: 0.08               # Room to brake from max_speed.
