"""The friend groups pipeline: groups of similar users, and friends to recommend."""
