"""The `otel` recorder."""
