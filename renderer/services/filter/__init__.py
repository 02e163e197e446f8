"""The packet filter: firewall aliases."""
