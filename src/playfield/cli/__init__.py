"""The playfield command: one module a command, which parses, calls the API and prints."""
