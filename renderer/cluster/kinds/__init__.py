"""The Kubernetes kinds that we read, each trimmed to what rendering needs."""
