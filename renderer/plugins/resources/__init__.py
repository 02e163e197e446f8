"""One module for each `type:` of a declarative ConfigMap."""
