"""A model's report: one HTML file to hand to a reviewer, which opens offline and prints well.

`contents.py` gathers what it says, `page.py` writes that with the template `report.html`, and `scripts.py`
packs the dashboard's own chart code into the file. All text and tables are plain HTML, so they can be read
where scripts do not run.
"""
