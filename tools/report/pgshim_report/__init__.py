"""pgshim-report: turns the JSON of PGSHIM_REPORT_JSON into text and a web page."""
