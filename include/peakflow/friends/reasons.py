"""Word the reasons for a recommendation, for the user who gets it."""

FOLLOWS_YOU = "Follows you"
SIMILAR = "Similar profile"  # one of the nearest members of the user's group
POPULAR = "Popular in the community"
WIDER_CIRCLE = "In your wider circle of friends"  # a friend of a friend's friend
SUGGESTED = "Suggested for you"  # used when no other reason applies


def same(column: str) -> str:
    return f"Same {column.replace('_', ' ')}"


def friends_in_common(count: int) -> str:
    return f"{count:,} {'friend' if count == 1 else 'friends'} in common"


def followed_by(count: int) -> str:
    return f"Followed by {count:,} {'person' if count == 1 else 'people'} you follow"
