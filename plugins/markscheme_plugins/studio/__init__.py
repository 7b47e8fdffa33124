"""Studio, the web page."""
