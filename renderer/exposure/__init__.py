"""What can be reached through a firewall, and from where. It does no I/O, and is imported lazily."""
