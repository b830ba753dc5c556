rosbag2_bagfile_information:
  compression_format: ''
  compression_mode: ''
  custom_data: null
  duration:
    nanoseconds: 1000000000
  files:
  - duration:
      nanoseconds: 1000000000
    message_count: 70
    path: bag.mcap
    starting_time:
      nanoseconds_since_epoch: 1700000000123456789
  message_count: 70
  relative_file_paths:
  - bag.mcap
  ros_distro: rosbags
  starting_time:
    nanoseconds_since_epoch: 1700000000123456789
  storage_identifier: mcap
  topics_with_message_count:
  - message_count: 1
    topic_metadata:
      name: /organ/mesh
      offered_qos_profiles: "- avoid_ros_namespace_conventions: false\n  deadline:
        {nsec: 854775807, sec: 9223372036}\n  depth: 100\n  durability: 1\n  history:
        1\n  lifespan: {nsec: 854775807, sec: 9223372036}\n  liveliness: 1\n  liveliness_lease_duration:
        {nsec: 854775807, sec: 9223372036}\n  reliability: 1"
      serialization_format: cdr
      type: proximity_monitor/msg/BodyMesh
      type_description_hash: 
        RIHS01_eae4b27cb4662e11f131e7fd67d19e7e644be6bed82858095ae383a99792bf16
  - message_count: 1
    topic_metadata:
      name: /robot_description
      offered_qos_profiles: "- avoid_ros_namespace_conventions: false\n  deadline:
        {nsec: 854775807, sec: 9223372036}\n  depth: 100\n  durability: 1\n  history:
        1\n  lifespan: {nsec: 854775807, sec: 9223372036}\n  liveliness: 1\n  liveliness_lease_duration:
        {nsec: 854775807, sec: 9223372036}\n  reliability: 1"
      serialization_format: cdr
      type: std_msgs/msg/String
      type_description_hash: 
        RIHS01_df668c740482bbd48fb39d76a70dfd4bd59db1288021743503259e948f6b1a18
  - message_count: 21
    topic_metadata:
      name: /joints
      offered_qos_profiles: "- avoid_ros_namespace_conventions: false\n  deadline:
        {nsec: 854775807, sec: 9223372036}\n  depth: 100\n  durability: 2\n  history:
        1\n  lifespan: {nsec: 854775807, sec: 9223372036}\n  liveliness: 1\n  liveliness_lease_duration:
        {nsec: 854775807, sec: 9223372036}\n  reliability: 1"
      serialization_format: cdr
      type: sensor_msgs/msg/JointState
      type_description_hash: 
        RIHS01_a13ee3a330e346c9d87b5aa18d24e11690752bd33a0350f11c5882bc9179260e
  - message_count: 21
    topic_metadata:
      name: /organ/vertices
      offered_qos_profiles: "- avoid_ros_namespace_conventions: false\n  deadline:
        {nsec: 854775807, sec: 9223372036}\n  depth: 100\n  durability: 2\n  history:
        1\n  lifespan: {nsec: 854775807, sec: 9223372036}\n  liveliness: 1\n  liveliness_lease_duration:
        {nsec: 854775807, sec: 9223372036}\n  reliability: 1"
      serialization_format: cdr
      type: proximity_monitor/msg/BodyVertices
      type_description_hash: 
        RIHS01_421c7d5df870b57f8285d6f4d165b9cf2aad522b6a390c034f7f8bedfb0d93f4
  - message_count: 1
    topic_metadata:
      name: /types/Arm
      offered_qos_profiles: "- avoid_ros_namespace_conventions: false\n  deadline:
        {nsec: 854775807, sec: 9223372036}\n  depth: 100\n  durability: 2\n  history:
        1\n  lifespan: {nsec: 854775807, sec: 9223372036}\n  liveliness: 1\n  liveliness_lease_duration:
        {nsec: 854775807, sec: 9223372036}\n  reliability: 1"
      serialization_format: cdr
      type: proximity_monitor/msg/Arm
      type_description_hash: 
        RIHS01_7abbaf950737466aab912a3ec1265d995fcbbca22d630958f05518d167611cfc
  - message_count: 1
    topic_metadata:
      name: /types/BodyForces
      offered_qos_profiles: "- avoid_ros_namespace_conventions: false\n  deadline:
        {nsec: 854775807, sec: 9223372036}\n  depth: 100\n  durability: 2\n  history:
        1\n  lifespan: {nsec: 854775807, sec: 9223372036}\n  liveliness: 1\n  liveliness_lease_duration:
        {nsec: 854775807, sec: 9223372036}\n  reliability: 1"
      serialization_format: cdr
      type: proximity_monitor/msg/BodyForces
      type_description_hash: 
        RIHS01_8b1c4dc75ec4f694b98ad7ffc448f8627b51537fc108131044e4ffc7826b5ebc
  - message_count: 1
    topic_metadata:
      name: /types/BodyMesh
      offered_qos_profiles: "- avoid_ros_namespace_conventions: false\n  deadline:
        {nsec: 854775807, sec: 9223372036}\n  depth: 100\n  durability: 2\n  history:
        1\n  lifespan: {nsec: 854775807, sec: 9223372036}\n  liveliness: 1\n  liveliness_lease_duration:
        {nsec: 854775807, sec: 9223372036}\n  reliability: 1"
      serialization_format: cdr
      type: proximity_monitor/msg/BodyMesh
      type_description_hash: 
        RIHS01_eae4b27cb4662e11f131e7fd67d19e7e644be6bed82858095ae383a99792bf16
  - message_count: 1
    topic_metadata:
      name: /types/BodyVertices
      offered_qos_profiles: "- avoid_ros_namespace_conventions: false\n  deadline:
        {nsec: 854775807, sec: 9223372036}\n  depth: 100\n  durability: 2\n  history:
        1\n  lifespan: {nsec: 854775807, sec: 9223372036}\n  liveliness: 1\n  liveliness_lease_duration:
        {nsec: 854775807, sec: 9223372036}\n  reliability: 1"
      serialization_format: cdr
      type: proximity_monitor/msg/BodyVertices
      type_description_hash: 
        RIHS01_421c7d5df870b57f8285d6f4d165b9cf2aad522b6a390c034f7f8bedfb0d93f4
  - message_count: 1
    topic_metadata:
      name: /types/Constraint
      offered_qos_profiles: "- avoid_ros_namespace_conventions: false\n  deadline:
        {nsec: 854775807, sec: 9223372036}\n  depth: 100\n  durability: 2\n  history:
        1\n  lifespan: {nsec: 854775807, sec: 9223372036}\n  liveliness: 1\n  liveliness_lease_duration:
        {nsec: 854775807, sec: 9223372036}\n  reliability: 1"
      serialization_format: cdr
      type: proximity_monitor/msg/Constraint
      type_description_hash: 
        RIHS01_c2a3736dc2d28b6431c3c7a77187bd6a9a626decd50b2607dd5a42ad312901bf
  - message_count: 1
    topic_metadata:
      name: /types/ConstraintArray
      offered_qos_profiles: "- avoid_ros_namespace_conventions: false\n  deadline:
        {nsec: 854775807, sec: 9223372036}\n  depth: 100\n  durability: 2\n  history:
        1\n  lifespan: {nsec: 854775807, sec: 9223372036}\n  liveliness: 1\n  liveliness_lease_duration:
        {nsec: 854775807, sec: 9223372036}\n  reliability: 1"
      serialization_format: cdr
      type: proximity_monitor/msg/ConstraintArray
      type_description_hash: 
        RIHS01_cc7bfc8d42a6ee8d32eb73e0e6a57464944c3e71bab8fbebc668c9142089a0db
  - message_count: 1
    topic_metadata:
      name: /types/Contact
      offered_qos_profiles: "- avoid_ros_namespace_conventions: false\n  deadline:
        {nsec: 854775807, sec: 9223372036}\n  depth: 100\n  durability: 2\n  history:
        1\n  lifespan: {nsec: 854775807, sec: 9223372036}\n  liveliness: 1\n  liveliness_lease_duration:
        {nsec: 854775807, sec: 9223372036}\n  reliability: 1"
      serialization_format: cdr
      type: proximity_monitor/msg/Contact
      type_description_hash: 
        RIHS01_5de3fa0a9a25572dbd2d3d44002aaf2ef3f493cc8014e037c1b7074467840b09
  - message_count: 1
    topic_metadata:
      name: /types/ContactModel
      offered_qos_profiles: "- avoid_ros_namespace_conventions: false\n  deadline:
        {nsec: 854775807, sec: 9223372036}\n  depth: 100\n  durability: 2\n  history:
        1\n  lifespan: {nsec: 854775807, sec: 9223372036}\n  liveliness: 1\n  liveliness_lease_duration:
        {nsec: 854775807, sec: 9223372036}\n  reliability: 1"
      serialization_format: cdr
      type: proximity_monitor/msg/ContactModel
      type_description_hash: 
        RIHS01_28491a74c948cb8298e43fc8299a2f6472d65cc804ba287b90c1fa7ff96e935b
  - message_count: 1
    topic_metadata:
      name: /types/ContactModelArray
      offered_qos_profiles: "- avoid_ros_namespace_conventions: false\n  deadline:
        {nsec: 854775807, sec: 9223372036}\n  depth: 100\n  durability: 2\n  history:
        1\n  lifespan: {nsec: 854775807, sec: 9223372036}\n  liveliness: 1\n  liveliness_lease_duration:
        {nsec: 854775807, sec: 9223372036}\n  reliability: 1"
      serialization_format: cdr
      type: proximity_monitor/msg/ContactModelArray
      type_description_hash: 
        RIHS01_43557dd4b3808489c7b24faa5bbd2c38e03845cf4294bbbd8c2e50654090d7f8
  - message_count: 1
    topic_metadata:
      name: /types/ForceSample
      offered_qos_profiles: "- avoid_ros_namespace_conventions: false\n  deadline:
        {nsec: 854775807, sec: 9223372036}\n  depth: 100\n  durability: 2\n  history:
        1\n  lifespan: {nsec: 854775807, sec: 9223372036}\n  liveliness: 1\n  liveliness_lease_duration:
        {nsec: 854775807, sec: 9223372036}\n  reliability: 1"
      serialization_format: cdr
      type: proximity_monitor/msg/ForceSample
      type_description_hash: 
        RIHS01_1939f4a1c8262103674233f5d33d07dfb94369b31604531029fe5019f5867ea7
  - message_count: 1
    topic_metadata:
      name: /types/Gap
      offered_qos_profiles: "- avoid_ros_namespace_conventions: false\n  deadline:
        {nsec: 854775807, sec: 9223372036}\n  depth: 100\n  durability: 2\n  history:
        1\n  lifespan: {nsec: 854775807, sec: 9223372036}\n  liveliness: 1\n  liveliness_lease_duration:
        {nsec: 854775807, sec: 9223372036}\n  reliability: 1"
      serialization_format: cdr
      type: proximity_monitor/msg/Gap
      type_description_hash: 
        RIHS01_e1a4115de558177082ef4436a5aa4bc1adef99acd7575fbd39efcb6fed371683
  - message_count: 1
    topic_metadata:
      name: /types/Impact
      offered_qos_profiles: "- avoid_ros_namespace_conventions: false\n  deadline:
        {nsec: 854775807, sec: 9223372036}\n  depth: 100\n  durability: 2\n  history:
        1\n  lifespan: {nsec: 854775807, sec: 9223372036}\n  liveliness: 1\n  liveliness_lease_duration:
        {nsec: 854775807, sec: 9223372036}\n  reliability: 1"
      serialization_format: cdr
      type: proximity_monitor/msg/Impact
      type_description_hash: 
        RIHS01_8b47144fb8c16f1a5f659d6c36a502fdea97797cfbd46e3557458b21f27c641f
  - message_count: 1
    topic_metadata:
      name: /types/ImpactArray
      offered_qos_profiles: "- avoid_ros_namespace_conventions: false\n  deadline:
        {nsec: 854775807, sec: 9223372036}\n  depth: 100\n  durability: 2\n  history:
        1\n  lifespan: {nsec: 854775807, sec: 9223372036}\n  liveliness: 1\n  liveliness_lease_duration:
        {nsec: 854775807, sec: 9223372036}\n  reliability: 1"
      serialization_format: cdr
      type: proximity_monitor/msg/ImpactArray
      type_description_hash: 
        RIHS01_4b7d08823fc663db69d5f77978c3a5d3d572797ca12f5b0a34a8007ee473ebfc
  - message_count: 1
    topic_metadata:
      name: /types/PenaltyWrench
      offered_qos_profiles: "- avoid_ros_namespace_conventions: false\n  deadline:
        {nsec: 854775807, sec: 9223372036}\n  depth: 100\n  durability: 2\n  history:
        1\n  lifespan: {nsec: 854775807, sec: 9223372036}\n  liveliness: 1\n  liveliness_lease_duration:
        {nsec: 854775807, sec: 9223372036}\n  reliability: 1"
      serialization_format: cdr
      type: proximity_monitor/msg/PenaltyWrench
      type_description_hash: 
        RIHS01_7feabe430ac727bc521fda1f3ee1a0995eacc2243c3593223b22c11d50a64e3f
  - message_count: 1
    topic_metadata:
      name: /types/PenaltyWrenchArray
      offered_qos_profiles: "- avoid_ros_namespace_conventions: false\n  deadline:
        {nsec: 854775807, sec: 9223372036}\n  depth: 100\n  durability: 2\n  history:
        1\n  lifespan: {nsec: 854775807, sec: 9223372036}\n  liveliness: 1\n  liveliness_lease_duration:
        {nsec: 854775807, sec: 9223372036}\n  reliability: 1"
      serialization_format: cdr
      type: proximity_monitor/msg/PenaltyWrenchArray
      type_description_hash: 
        RIHS01_4735430bee2b1b77be8f3d8e061e98ed7bf090dfd7e31c1689ced043c5ad9491
  - message_count: 1
    topic_metadata:
      name: /types/Penetration
      offered_qos_profiles: "- avoid_ros_namespace_conventions: false\n  deadline:
        {nsec: 854775807, sec: 9223372036}\n  depth: 100\n  durability: 2\n  history:
        1\n  lifespan: {nsec: 854775807, sec: 9223372036}\n  liveliness: 1\n  liveliness_lease_duration:
        {nsec: 854775807, sec: 9223372036}\n  reliability: 1"
      serialization_format: cdr
      type: proximity_monitor/msg/Penetration
      type_description_hash: 
        RIHS01_91e5cd72acc731b8f70690999f76072326be31b46e13ec9b134defb62849d3f3
  - message_count: 1
    topic_metadata:
      name: /types/Proximity
      offered_qos_profiles: "- avoid_ros_namespace_conventions: false\n  deadline:
        {nsec: 854775807, sec: 9223372036}\n  depth: 100\n  durability: 2\n  history:
        1\n  lifespan: {nsec: 854775807, sec: 9223372036}\n  liveliness: 1\n  liveliness_lease_duration:
        {nsec: 854775807, sec: 9223372036}\n  reliability: 1"
      serialization_format: cdr
      type: proximity_monitor/msg/Proximity
      type_description_hash: 
        RIHS01_cd5167984bf15dfde522f04d53ac009ac0ed0bb982acd0fbceb5273b66b8f728
  - message_count: 1
    topic_metadata:
      name: /types/ProximityArray
      offered_qos_profiles: "- avoid_ros_namespace_conventions: false\n  deadline:
        {nsec: 854775807, sec: 9223372036}\n  depth: 100\n  durability: 2\n  history:
        1\n  lifespan: {nsec: 854775807, sec: 9223372036}\n  liveliness: 1\n  liveliness_lease_duration:
        {nsec: 854775807, sec: 9223372036}\n  reliability: 1"
      serialization_format: cdr
      type: proximity_monitor/msg/ProximityArray
      type_description_hash: 
        RIHS01_e6480dd18101a08b21adc31bfe753a93ec29640c3b3f2805ffb1311789bef56a
  - message_count: 1
    topic_metadata:
      name: /types/SafetyState
      offered_qos_profiles: "- avoid_ros_namespace_conventions: false\n  deadline:
        {nsec: 854775807, sec: 9223372036}\n  depth: 100\n  durability: 2\n  history:
        1\n  lifespan: {nsec: 854775807, sec: 9223372036}\n  liveliness: 1\n  liveliness_lease_duration:
        {nsec: 854775807, sec: 9223372036}\n  reliability: 1"
      serialization_format: cdr
      type: proximity_monitor/msg/SafetyState
      type_description_hash: 
        RIHS01_6debaf785d515dec5f475823a3fba653d9064202aa2f1202f6df32b5555c5a42
  - message_count: 1
    topic_metadata:
      name: /types/SelfProximity
      offered_qos_profiles: "- avoid_ros_namespace_conventions: false\n  deadline:
        {nsec: 854775807, sec: 9223372036}\n  depth: 100\n  durability: 2\n  history:
        1\n  lifespan: {nsec: 854775807, sec: 9223372036}\n  liveliness: 1\n  liveliness_lease_duration:
        {nsec: 854775807, sec: 9223372036}\n  reliability: 1"
      serialization_format: cdr
      type: proximity_monitor/msg/SelfProximity
      type_description_hash: 
        RIHS01_e69c514ca5acb1badb1e9128016ca94b565bb728769b049e028201d8a5362f98
  - message_count: 1
    topic_metadata:
      name: /types/SelfProximityArray
      offered_qos_profiles: "- avoid_ros_namespace_conventions: false\n  deadline:
        {nsec: 854775807, sec: 9223372036}\n  depth: 100\n  durability: 2\n  history:
        1\n  lifespan: {nsec: 854775807, sec: 9223372036}\n  liveliness: 1\n  liveliness_lease_duration:
        {nsec: 854775807, sec: 9223372036}\n  reliability: 1"
      serialization_format: cdr
      type: proximity_monitor/msg/SelfProximityArray
      type_description_hash: 
        RIHS01_e60c3e31eead55ff85e93fd74a4a08f0b588a6cd0cab61cbf9d0393195113485
  - message_count: 1
    topic_metadata:
      name: /types/Source
      offered_qos_profiles: "- avoid_ros_namespace_conventions: false\n  deadline:
        {nsec: 854775807, sec: 9223372036}\n  depth: 100\n  durability: 2\n  history:
        1\n  lifespan: {nsec: 854775807, sec: 9223372036}\n  liveliness: 1\n  liveliness_lease_duration:
        {nsec: 854775807, sec: 9223372036}\n  reliability: 1"
      serialization_format: cdr
      type: proximity_monitor/msg/Source
      type_description_hash: 
        RIHS01_14a7e56d8960417a043d647685b869bce310c43b985f0fdda0f2212a78730943
  - message_count: 1
    topic_metadata:
      name: /types/Structure
      offered_qos_profiles: "- avoid_ros_namespace_conventions: false\n  deadline:
        {nsec: 854775807, sec: 9223372036}\n  depth: 100\n  durability: 2\n  history:
        1\n  lifespan: {nsec: 854775807, sec: 9223372036}\n  liveliness: 1\n  liveliness_lease_duration:
        {nsec: 854775807, sec: 9223372036}\n  reliability: 1"
      serialization_format: cdr
      type: proximity_monitor/msg/Structure
      type_description_hash: 
        RIHS01_83a667180332bb7256f52dff7413cc52b817e25f154bf6903eb85fb2af64fbb2
  - message_count: 1
    topic_metadata:
      name: /types/StructureArray
      offered_qos_profiles: "- avoid_ros_namespace_conventions: false\n  deadline:
        {nsec: 854775807, sec: 9223372036}\n  depth: 100\n  durability: 2\n  history:
        1\n  lifespan: {nsec: 854775807, sec: 9223372036}\n  liveliness: 1\n  liveliness_lease_duration:
        {nsec: 854775807, sec: 9223372036}\n  reliability: 1"
      serialization_format: cdr
      type: proximity_monitor/msg/StructureArray
      type_description_hash: 
        RIHS01_7b8e03eb35f8ea57546eda2704381ded515ad3415f954bbf37de914f0dcd65fe
  - message_count: 1
    topic_metadata:
      name: /types/Threshold
      offered_qos_profiles: "- avoid_ros_namespace_conventions: false\n  deadline:
        {nsec: 854775807, sec: 9223372036}\n  depth: 100\n  durability: 2\n  history:
        1\n  lifespan: {nsec: 854775807, sec: 9223372036}\n  liveliness: 1\n  liveliness_lease_duration:
        {nsec: 854775807, sec: 9223372036}\n  reliability: 1"
      serialization_format: cdr
      type: proximity_monitor/msg/Threshold
      type_description_hash: 
        RIHS01_5f0824313a7ea63ea1dc84fd54c398fd27a1770940cf9dc28693a084942e4197
  - message_count: 1
    topic_metadata:
      name: /types/ThresholdArray
      offered_qos_profiles: "- avoid_ros_namespace_conventions: false\n  deadline:
        {nsec: 854775807, sec: 9223372036}\n  depth: 100\n  durability: 2\n  history:
        1\n  lifespan: {nsec: 854775807, sec: 9223372036}\n  liveliness: 1\n  liveliness_lease_duration:
        {nsec: 854775807, sec: 9223372036}\n  reliability: 1"
      serialization_format: cdr
      type: proximity_monitor/msg/ThresholdArray
      type_description_hash: 
        RIHS01_80a7e7d68db23ecbcc63b3c79ae1ca1e27cf594225af17d0c8a35872a234b12a
  version: 8
