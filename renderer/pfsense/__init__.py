"""What pfSense is: the config.xml dialect, the entry kinds, their fields and valid names."""
