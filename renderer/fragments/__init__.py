"""The artifact: fragments written, read from a folder or a commit, compared and reported."""
