# A starting point: copy it, and change the files and topics to your own.
# Metres, seconds, newtons and radians. Relative paths start at this file's folder.
# docs/configuration.md lists every key.
/**:
  ros__parameters:
    world_frame: world    # Results are in this frame, and TF must connect every body to it.
    rate: 100.0           # Cycles per second.
    marker_rate: 10.0     # RViz updates per second; 0 for none.
    device: auto          # For distance fields and the Voronoi stage: opencl, cpu or auto.

    robots:
      psm1:
        description_topic: /PSM1/robot_description
        # urdf: psm1.urdf             # A file, in place of the topic.
        # package_paths: [robots]     # Folders that hold its packages; then the ament index.
        # srdf: psm1.srdf             # Which of its own links to check against each other.

        # Merged by joint name. With no topics, the links follow TF.
        joint_topics: [/PSM1/measured_js, /PSM1/jaw/measured_js]
        timeout: 0.1                  # Joints older than this make the arm's results unknown.

        # TF places this link, and whatever is above it is left out. Two arms from the same
        # stock description need this, or they stand on one spot.
        # base_link: PSM1_psm_base_link
        # base_frame: PSM1_base

    tools:                            # Rigid bodies that are in no URDF.
      # probe: {topic: /probe}
      # needle: {file: needle.stl, units: mm, attached_to: psm1/PSM1_tool_tip_link}

    anatomy:
      portal_vein:
        topic: /anatomy/portal_vein   # Listens on <topic>/mesh and <topic>/vertices.
        timeout: 0.5
        slow_distance: 0.02           # Every link this near is reported.
        stop_distance: 0.005
        uncertainty: 0.001            # Registration error, taken off the clearance.
        max_speed: 0.02               # So is the data's age times this.
        stiffness: 500.0              # N/m of the contact force; 0 for none.

      # liver:                        # A model from 3D Slicer.
      #   file: liver.vtk
      #   units: mm
      #   space: RAS                  # Converts a file marked LPS.
      #   frame: patient
      #   frame_timeout: 0            # A registration is sent once, and then holds.
      #   guard: false

    allowed_collisions:               # Pairs that are not measured.
      # needle: [liver, psm1/PSM1_tool_wrist_sca_ee_link_1]

    static_transforms:                # For frames that nothing publishes.
      # patient: {parent: world, xyz: [0.0, 0.2, 0.6], rpy: [0.0, 0.0, 1.5708]}
