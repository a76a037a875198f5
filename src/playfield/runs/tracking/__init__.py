"""Copying a run's settings, metrics and video to Weights & Biases or MLflow."""
