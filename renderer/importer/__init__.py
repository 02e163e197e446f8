"""From a firewall's hand-made entries to the ConfigMaps that render to them."""
