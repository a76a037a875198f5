"""What people see: the progress display and video."""
