"""The site's doors."""

from fastapi import APIRouter

router = APIRouter(prefix="/api", tags=["doors"])
