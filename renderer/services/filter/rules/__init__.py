"""Filter rules and port forwards: their names, fields, checks, sentences and facts."""
