"""The service's client."""
