"""Playing whole games and scoring them."""
