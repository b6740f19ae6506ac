"""Turns records in a company's own shape into events and catalogue updates."""
