"""The public functions. They wire observers to loops."""
