"""What the plugins share to build entries."""
