"""Meshes, triangle tests, box trees and the inside test."""
