"""Rewrites every generated page."""

from . import PAGES

for path, page in PAGES.items():
    path.write_text(page())
