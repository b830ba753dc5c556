<?xml version="1.0" encoding="UTF-8"?>
<policy version="0.2.0">
  <enclaves>
    <enclave path="/proximity_monitor/nbody_node">
      <profiles>
        <profile ns="/" node="nbody_node">
          <topics publish="ALLOW">
            <topic>/diagnostics</topic>
            <topic>/parameter_events</topic>
            <topic>/rosout</topic>
            <topic>proximity/impacts</topic>
            <topic>proximity/markers</topic>
            <topic>proximity/pairs</topic>
            <topic>proximity/self</topic>
            <topic>proximity/structures</topic>
            <topic>~/transition_event</topic>
          </topics>
          <topics subscribe="ALLOW">
            <topic>/PSM1/jaw/measured_js</topic>
            <topic>/PSM1/measured_js</topic>
            <topic>/PSM1/robot_description</topic>
            <topic>/anatomy/portal_vein/mesh</topic>
            <topic>/anatomy/portal_vein/vertices</topic>
            <topic>/clock</topic>
            <topic>/tf</topic>
            <topic>/tf_static</topic>
            <topic>proximity/structures</topic>
            <topic>proximity/thresholds</topic>
          </topics>
          <services reply="ALLOW">
            <service>proximity/add_structure</service>
            <service>~/change_state</service>
            <service>~/describe_parameters</service>
            <service>~/get_available_states</service>
            <service>~/get_available_transitions</service>
            <service>~/get_parameter_types</service>
            <service>~/get_parameters</service>
            <service>~/get_state</service>
            <service>~/get_transition_graph</service>
            <service>~/get_type_description</service>
            <service>~/list_parameters</service>
            <service>~/set_parameters</service>
            <service>~/set_parameters_atomically</service>
          </services>
        </profile>
        <profile ns="/" node="nbody_node_trajectories">
          <topics publish="ALLOW">
            <topic>/parameter_events</topic>
          </topics>
          <services reply="ALLOW">
            <service>proximity/check_trajectory</service>
            <service>~/get_type_description</service>
          </services>
        </profile>
      </profiles>
    </enclave>
    <enclave path="/proximity_monitor/distance_field_node">
      <profiles>
        <profile ns="/" node="distance_field_node">
          <topics publish="ALLOW">
            <topic>/anatomy/portal_vein/forces</topic>
            <topic>/diagnostics</topic>
            <topic>/parameter_events</topic>
            <topic>/rosout</topic>
            <topic>proximity/contact_models</topic>
            <topic>proximity/haptics_alive</topic>
            <topic>proximity/markers</topic>
            <topic>proximity/structures</topic>
            <topic>proximity/wrenches</topic>
            <topic>~/transition_event</topic>
          </topics>
          <topics subscribe="ALLOW">
            <topic>/PSM1/jaw/measured_js</topic>
            <topic>/PSM1/measured_js</topic>
            <topic>/PSM1/robot_description</topic>
            <topic>/anatomy/portal_vein/mesh</topic>
            <topic>/anatomy/portal_vein/vertices</topic>
            <topic>/clock</topic>
            <topic>/tf</topic>
            <topic>/tf_static</topic>
            <topic>proximity/structures</topic>
            <topic>proximity/thresholds</topic>
          </topics>
          <services reply="ALLOW">
            <service>~/change_state</service>
            <service>~/describe_parameters</service>
            <service>~/get_available_states</service>
            <service>~/get_available_transitions</service>
            <service>~/get_parameter_types</service>
            <service>~/get_parameters</service>
            <service>~/get_state</service>
            <service>~/get_transition_graph</service>
            <service>~/get_type_description</service>
            <service>~/list_parameters</service>
            <service>~/set_parameters</service>
            <service>~/set_parameters_atomically</service>
          </services>
        </profile>
      </profiles>
    </enclave>
    <enclave path="/proximity_monitor/safety_node">
      <profiles>
        <profile ns="/" node="safety_node">
          <topics publish="ALLOW">
            <topic>/diagnostics</topic>
            <topic>/parameter_events</topic>
            <topic>/rosout</topic>
            <topic>proximity/constraints</topic>
            <topic>proximity/psm1/state</topic>
            <topic>proximity/state</topic>
            <topic>proximity/structures</topic>
            <topic>proximity/thresholds</topic>
          </topics>
          <topics subscribe="ALLOW">
            <topic>/clock</topic>
            <topic>proximity/haptics_alive</topic>
            <topic>proximity/impacts</topic>
            <topic>proximity/pairs</topic>
            <topic>proximity/structures</topic>
          </topics>
          <services reply="ALLOW">
            <service>proximity/reset</service>
            <service>~/describe_parameters</service>
            <service>~/get_parameter_types</service>
            <service>~/get_parameters</service>
            <service>~/get_type_description</service>
            <service>~/list_parameters</service>
            <service>~/set_parameters</service>
            <service>~/set_parameters_atomically</service>
          </services>
        </profile>
      </profiles>
    </enclave>
  </enclaves>
</policy>
