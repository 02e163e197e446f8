"""One folder for each pfSense service: all that is true of it, whatever Kubernetes says."""
