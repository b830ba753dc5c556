"""The access policy as a document. test_safety_node.py compares it with the running nodes."""

from pathlib import Path
from xml.etree import ElementTree

from proximity_monitor.cli.main import main

CONFIG = Path(__file__).resolve().parents[2] / "config"


def printed(capsys, *options):
    assert main(["policy", str(CONFIG / "monitor.yaml"), *options]) == 0
    return capsys.readouterr().out


def test_the_shipped_policy_is_that_of_the_shipped_configuration(capsys):
    assert printed(capsys) == (CONFIG / "monitor.policy.xml").read_text()


def test_each_output_has_one_publisher_and_none_may_publish_an_input(capsys):
    policy = ElementTree.fromstring(printed(capsys, "--namespace", "or_2", "--added", "/cut/*"))
    assert {profile.get("ns") for profile in policy.iter("profile")} == {"/or_2"}

    def allowed(right, topic):
        return [
            enclave.get("path").rpartition("/")[2]
            for enclave in policy.iter("enclave")
            if topic in [each.text for each in enclave.findall(f".//topics[@{right}]/topic")]
        ]

    assert allowed("publish", "proximity/psm1/state") == ["safety_node"]
    assert allowed("publish", "proximity/thresholds") == ["safety_node"]
    assert allowed("publish", "proximity/pairs") == ["nbody_node"]
    assert allowed("subscribe", "/cut/*/mesh") == ["nbody_node", "distance_field_node"]
    assert allowed("publish", "/PSM1/measured_js") == allowed("publish", "/tf") == []
