"""config.xml itself: its dialect, and what a field, an entry, a change and a service are. No service is named here."""
