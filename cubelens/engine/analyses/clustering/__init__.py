"""Prototype clustering under any measure."""
