import pytest

from proximity_monitor.demo.isolation import confine


def test_nothing_that_can_name_another_host_survives():
    outward = (
        "ROS_STATIC_PEERS ROS_DISCOVERY_SERVER ROS2_EASY_MODE CYCLONEDDS_URI "
        "FASTRTPS_DEFAULT_PROFILES_FILE FASTDDS_DEFAULT_PROFILES_FILE FASTDDS_ENVIRONMENT_FILE"
    )
    environment = dict.fromkeys(outward.split(), "robot") | {
        "RMW_IMPLEMENTATION": "rmw_zenoh_cpp",
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "SUBNET",
        "ROS_LOCALHOST_ONLY": "0",
        "HOME": "kept",
    }
    confine(environment)

    assert not {"robot", "rmw_zenoh_cpp"} & set(environment.values())
    assert environment["ROS_AUTOMATIC_DISCOVERY_RANGE"] == "LOCALHOST"
    assert environment["ROS_LOCALHOST_ONLY"] == "1"
    assert environment["HOME"] == "kept"


@pytest.mark.parametrize("given", ["", "0", "7", "007"])
def test_the_domain_is_never_the_one_in_use(given):
    for _ in range(2000):
        environment = {"ROS_DOMAIN_ID": given}
        confine(environment)
        assert int(environment["ROS_DOMAIN_ID"]) not in (0, int(given or 0))
