"""A live firewall, reached through XML-RPC."""
