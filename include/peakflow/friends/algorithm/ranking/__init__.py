"""Find and score possible friends, and learn from a site's own pairs how to score them."""
