"""Conflicts, and how they are settled."""

from fastapi import APIRouter

router = APIRouter(prefix="/api", tags=["conflicts"])
