"""The plugins: one module for each Kubernetes input."""
