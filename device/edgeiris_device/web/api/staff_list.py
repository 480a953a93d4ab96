"""Importing a staff list."""

from fastapi import APIRouter

router = APIRouter(prefix="/api", tags=["staff list"])
