"""Objects and settings in, entries and problems out. Nothing here does I/O."""
