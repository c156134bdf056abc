"""The routes of many separate trips."""
