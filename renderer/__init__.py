"""pfgitops. These modules are internal: the command line and the files are the interface."""
