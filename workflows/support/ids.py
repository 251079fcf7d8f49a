"""Ids that appear in links and the API. They are random, so one says nothing of another."""

import secrets
from typing import Any

from django.db import models

ALPHABET = "0123456789abcdefghjkmnpqrstvwxyz"
LENGTH = 20


def new_public_id() -> str:
    return "".join(ALPHABET[byte % len(ALPHABET)] for byte in secrets.token_bytes(LENGTH))


def PublicIdField() -> "models.CharField[Any, str]":
    return models.CharField(max_length=LENGTH, unique=True, default=new_public_id, editable=False)
