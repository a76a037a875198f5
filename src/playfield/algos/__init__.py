"""The learners, and the maths that they share."""
