"""From Kubernetes objects to fragments."""
