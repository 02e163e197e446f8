"""Virtual IPs: further addresses of the firewall, as IP aliases or shared through CARP."""
