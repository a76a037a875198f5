"""TAMER (Knox and Stone 2009; Warnell et al. 2018): learning what a coach would say."""
