"""The version of Cubelens."""

VERSION = "0.2.0"
