"""Policies that the user wrote."""
