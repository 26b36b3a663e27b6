"""Generated tables for the demo, the tests and the benchmarks. A seed fixes every value."""

from peakflow.samples.community import users
from peakflow.samples.newsroom import news, titles
from peakflow.samples.social_graph import friendships

__all__ = ["friendships", "news", "titles", "users"]
