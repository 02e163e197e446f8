"""Making a plan from the fragments and one read of the firewall. Nothing here writes."""
