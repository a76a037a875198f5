"""Agents as files that play without Playfield."""
