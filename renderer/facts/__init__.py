"""The facts: what the exposure analysis needs of a firewall, as a file that stands in for it without a login."""
