"""What HAProxy passes on: where it listens, and the ways through each frontend."""
