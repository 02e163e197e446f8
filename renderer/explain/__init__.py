"""`explain`: where a host name, URL, entry or object leads."""
