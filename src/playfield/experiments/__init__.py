"""Many runs as one experiment: sweeps and contest scoring."""
