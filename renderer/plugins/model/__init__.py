"""The data that plugins are given and give back."""
