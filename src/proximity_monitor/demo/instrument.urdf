<?xml version="1.0"?>
<!-- A blunt grasper that pivots about its port. With all joints at zero it points down -z. -->
<robot name="grasper">
  <link name="port"/>
  <link name="yaw_frame"/>
  <link name="pitch_frame"/>
  <link name="carriage"/>

  <link name="shaft">
    <collision>
      <origin xyz="0 0 0.093"/>
      <geometry><cylinder radius="0.004" length="0.18"/></geometry>
    </collision>
  </link>

  <link name="wrist">
    <collision>
      <geometry><sphere radius="0.0045"/></geometry>
    </collision>
    <collision>
      <origin xyz="0 0 -0.005"/>
      <geometry><cylinder radius="0.0036" length="0.01"/></geometry>
    </collision>
  </link>

  <link name="left_jaw">
    <collision>
      <origin xyz="0.0022 0 -0.0058" rpy="0 -0.1 0"/>
      <geometry><cylinder radius="0.0016" length="0.012"/></geometry>
    </collision>
    <collision>
      <origin xyz="0.003 0 -0.014"/>
      <geometry><sphere radius="0.003"/></geometry>
    </collision>
  </link>

  <link name="right_jaw">
    <collision>
      <origin xyz="-0.0022 0 -0.0058" rpy="0 0.1 0"/>
      <geometry><cylinder radius="0.0016" length="0.012"/></geometry>
    </collision>
    <collision>
      <origin xyz="-0.003 0 -0.014"/>
      <geometry><sphere radius="0.003"/></geometry>
    </collision>
  </link>

  <joint name="yaw" type="revolute">
    <parent link="port"/>
    <child link="yaw_frame"/>
    <axis xyz="1 0 0"/>
    <limit lower="-1.4" upper="1.4" effort="10" velocity="1"/>
  </joint>

  <joint name="pitch" type="revolute">
    <parent link="yaw_frame"/>
    <child link="pitch_frame"/>
    <axis xyz="0 1 0"/>
    <limit lower="-1.4" upper="1.4" effort="10" velocity="1"/>
  </joint>

  <joint name="insertion" type="prismatic">
    <parent link="pitch_frame"/>
    <child link="carriage"/>
    <axis xyz="0 0 -1"/>
    <limit lower="0" upper="0.18" effort="20" velocity="0.2"/>
  </joint>

  <joint name="roll" type="continuous">
    <parent link="carriage"/>
    <child link="shaft"/>
    <axis xyz="0 0 1"/>
  </joint>

  <joint name="wrist" type="revolute">
    <parent link="shaft"/>
    <child link="wrist"/>
    <axis xyz="0 1 0"/>
    <limit lower="-1.4" upper="1.4" effort="1" velocity="3"/>
  </joint>

  <joint name="jaw" type="revolute">
    <parent link="wrist"/>
    <child link="left_jaw"/>
    <origin xyz="0 0 -0.009"/>
    <axis xyz="0 -1 0"/>
    <limit lower="0" upper="0.6" effort="1" velocity="3"/>
  </joint>

  <joint name="jaw_mirror" type="revolute">
    <parent link="wrist"/>
    <child link="right_jaw"/>
    <origin xyz="0 0 -0.009"/>
    <axis xyz="0 1 0"/>
    <limit lower="0" upper="0.6" effort="1" velocity="3"/>
    <mimic joint="jaw"/>
  </joint>
</robot>
