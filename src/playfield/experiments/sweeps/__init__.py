"""Many runs, to compare learners and settings."""
