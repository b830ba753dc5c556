# A classic dVRK: two instruments and the endoscope. Delete the arms that you do not run.
# Copy it, place the arms, name your anatomy, and then run `proximity-monitor check FILE --live`.
/**:
  ros__parameters:
    world_frame: world
    rate: 100.0

    robots:
      psm1:
        description_topic: /PSM1/robot_description
        joint_topics: [/PSM1/measured_js, /PSM1/jaw/measured_js]
        # The stock descriptions put PSM1 and PSM2 on one spot, so each base has its own frame.
        base_link: PSM1_psm_base_link     # Its origin is the remote centre of motion.
        base_frame: PSM1_mount
        uncertainty: 0.002                # The error of your calibration. Measure it.
      psm2:
        description_topic: /PSM2/robot_description
        joint_topics: [/PSM2/measured_js, /PSM2/jaw/measured_js]
        base_link: PSM2_psm_base_link
        base_frame: PSM2_mount
        uncertainty: 0.002
      ecm:
        description_topic: /ECM/robot_description
        joint_topics: [/ECM/measured_js]
        base_link: ECM_base_link
        base_frame: ECM_mount
        uncertainty: 0.002

    anatomy:
      tissue:
        topic: /anatomy/tissue
        stop_distance: 0.005
        slow_distance: 0.02
        # The description draws a marker of 20 mm at the endoscope's port. Nothing is there.
        ignore_links: [ecm/ECM_remote_center_link]

    # Where each base link is. Publish these frames on TF, or give your calibration here. Until
    # then the arms are unknown: the numbers below only show the form.
    static_transforms:
      # PSM1_mount: {xyz: [0.1, 0.0, 0.15], rpy: [0.0, 0.0, 1.5708]}
      # PSM2_mount: {xyz: [-0.1, 0.0, 0.15], rpy: [0.0, 0.0, -1.5708]}
      # ECM_mount: {xyz: [0.0, -0.75, 0.05], rpy: [0.0, 0.0, 1.5708]}
