"""Looks a configuration over for whatever would leave the monitor blind, before a robot moves."""
