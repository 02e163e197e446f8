"""The kind of entry that a virtual IP is."""

from renderer.pfsense.kinds import Kind
from renderer.services.vip.describe import describe_virtual_ip, virtual_ip_risks
from renderer.services.vip.fields import VIRTUAL_IP_FIELDS, address_of, check_virtual_ip

VIRTUAL_IP = Kind(
    folder="vip/addresses",
    noun="virtual IP",
    path=("virtualip", "vip"),
    fields=VIRTUAL_IP_FIELDS,
    key=address_of,
    check=check_virtual_ip,
    withheld=("password",),
    describe=describe_virtual_ip,
    risks=virtual_ip_risks,
)
