"""The steps of each job in order, from the hole and the references to the outcome."""
