"""The names that Retro Contest agents import, served by Playfield."""

from gym_remote import client, exceptions, server

__all__ = ["client", "exceptions", "server"]
