"""Deep Q-networks (Mnih et al. 2015), and the six additions of Rainbow (Hessel et al. 2018)."""
