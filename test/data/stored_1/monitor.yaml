/**:
  ros__parameters:
    static_transforms:
      base: {}
    robots:
      arm:
        joint_topics:
        - joints
        description_topic: robot_description
    anatomy:
      organ:
        topic: organ
