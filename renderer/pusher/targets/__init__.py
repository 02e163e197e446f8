"""What a plan is applied to: a config.xml file or a live firewall."""
