<?xml version="1.0" encoding="UTF-8"?>
<!-- Shortens two waits of 3 s in Fast DDS. It is for the programs that publish to the monitor:
     export FASTRTPS_DEFAULT_PROFILES_FILE=<this file> -->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <!-- A node that is starting can miss the one answer to its greeting, and then waits for this. -->
  <participant profile_name="announce_often" is_default_profile="true">
    <rtps><builtin><discovery_config>
      <leaseAnnouncement><sec>0</sec><nanosec>500000000</nanosec></leaseAnnouncement>
    </discovery_config></builtin></rtps>
  </participant>

  <!-- A part of a mesh that was lost is sent again only after a heartbeat. -->
  <publisher profile_name="repair_soon" is_default_profile="true">
    <times><heartbeatPeriod><sec>0</sec><nanosec>100000000</nanosec></heartbeatPeriod></times>
    <historyMemoryPolicy>PREALLOCATED_WITH_REALLOC</historyMemoryPolicy>
  </publisher>
</profiles>
