"""What the analysis reads, besides the rules, the forwards, the aliases and HAProxy's section.

Every read of a firewall asks for these, so they stand apart from the analysis, which is slow to import.
"""

from renderer.pfsense.service import projection
from renderer.services.filter import effects

READS = (
    *effects.READS,
    projection("system", "disablefilter"),
    projection("unbound", "enable port active_interface enablessl tlsport disable_auto_added_access_control"),
    projection("unbound/acls", "aclaction"),
    projection("unbound/acls/row", "acl_network mask"),
    projection("dnsmasq", "enable port interface"),
    projection("installedpackages/miniupnpd/config", "enable ext_iface"),
    projection("installedpackages/package", "name filter_rule_function"),
    projection("ipsec/phase1", "disabled interface"),
    projection("captiveportal/*", "enable interface"),
)
