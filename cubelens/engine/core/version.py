"""The version of Cubelens."""

VERSION = "0.1.0"
