"""Group the headlines about one event into stories, which last across nights."""
