"""One router a resource. app.py registers them."""
