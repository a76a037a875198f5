"""Go-Explore: an archive of places, from which random play finds more."""
