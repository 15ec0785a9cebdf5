from seapam import testing


def test_the_plugin_keeps_its_contract_with_pam():
    """Its import, simulator, featuriser and network, and its starter model once it has one."""
    testing.check_plugin("right-whale")
