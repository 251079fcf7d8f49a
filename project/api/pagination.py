from ninja import Field, Schema
from ninja.pagination import LimitOffsetPagination


class Paging(LimitOffsetPagination):
    class Input(Schema):
        limit: int = Field(50, ge=1, le=200, description="How many items to return")
        # Bounded, because a database fails on a number that is too large for it.
        offset: int = Field(0, ge=0, le=1_000_000_000, description="How many to pass over first")
