"""The fragments: written through templates, and read from a folder or a commit."""
