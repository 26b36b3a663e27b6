"""Find the groups' centres and cores as peaks of density."""
